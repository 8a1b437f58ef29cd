#include "core/binary/growing/growing_memory.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/binary/growing/blend.h"

namespace sdm {
namespace {

absl::Status TooManyLocationsError() {
  return absl::OutOfRangeError(absl::StrFormat("a memory has at most %d locations", kMaxLocations));
}

}  // namespace

std::optional<uint32_t> GrowingMemory::Find(PackedRow address, absl::string_view key) const {
  return key.empty() ? table_.FindAddress(address, /*keyed=*/false) : table_.FindKey(key);
}

std::optional<uint32_t> GrowingMemory::FirstAt(PackedRow address) const {
  const std::optional<uint32_t> plain = table_.FindAddress(address, /*keyed=*/false);
  const std::optional<uint32_t> keyed = table_.FindAddress(address, /*keyed=*/true);
  return plain && keyed ? std::min(plain, keyed) : plain ? plain : keyed;
}

absl::StatusOr<GrowingMemory::WriteCost> GrowingMemory::CheckWrite(const WriteBatch& batch,
                                                                   uint64_t writes_ahead) const {
  SDM_ASSIGN_OR_RETURN(const uint64_t writes,
                       batch.Check(config_, kMaxBatchRows, table_.writes() + writes_ahead));
  if (table_.size() + writes_ahead + batch.size() > kMaxLocations) return TooManyLocationsError();

  size_t new_locations = 0;
  size_t bytes = 0;
  // For each address without a key, its data so far; empty once its counters have been counted.
  absl::flat_hash_map<absl::string_view, absl::string_view> plain_data;
  for (size_t row = 0; row < batch.size(); ++row) {
    const PackedRow address = batch.addresses[row];
    const absl::string_view data = AsText(batch.data[row]);
    // With writes ahead, nothing is known of what the row will meet.
    const std::optional<uint32_t> found = Find(address, batch.key(row));
    const Content* known = found && writes_ahead == 0 ? &table_.content(*found) : nullptr;
    bool is_new = known == nullptr;

    size_t owned = (data == AsText(address) ? 0 : data.size()) + batch.key(row).size();
    if (batch.key(row).empty()) {
      const auto [so_far, is_first] = plain_data.try_emplace(AsText(address), data);
      if (!is_first && (so_far->second.empty() || so_far->second == data)) continue;
      is_new &= is_first;
      if (writes_ahead > 0 || !is_first ||
          (known != nullptr && AsText(known->Datum(address)) != data)) {
        owned = config_.data_bits * CounterBytesFor((found ? table_.content(*found).writes() : 0) +
                                                    writes_ahead + writes);
        so_far->second = {};
      }
    }
    new_locations += is_new ? 1 : 0;
    owned = Content::OwnedBytes(owned);
    bytes += owned - std::min(owned, known != nullptr ? known->OwnedBytes() : 0);
  }
  const size_t before = writes_ahead == 0 ? table_.size() : 0;
  return WriteCost{writes,
                   bytes + table_.BaseBytes(before + new_locations) - table_.BaseBytes(before)};
}

uint32_t GrowingMemory::Write(const WriteBatch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const PackedRow address = batch.addresses[row];
    const std::optional<uint32_t> found = Find(address, batch.key(row));
    Content content =
        found && batch.key(row).empty()
            ? table_.content(*found).With(address, batch.data[row], config_.data_bits,
                                          batch.weight(row))
            : Content::OfDatum(address, batch.data[row], batch.weight(row), batch.key(row));
    found ? table_.Replace(*found, address, std::move(content))
          : table_.Append(address, std::move(content));
  }
  if (!table_.has_own_data()) return 0;

  uint32_t misread = 0;
  absl::flat_hash_set<absl::string_view> later_keys;
  for (size_t row = batch.size(); row-- > 0;) {
    // A row whose key was written again further on is meant to be gone.
    if (!batch.key(row).empty() && !later_keys.insert(batch.key(row)).second) continue;
    const uint32_t winner = FirstAt(batch.addresses[row]).value_or(0);
    misread += AsText(Data({&winner, 1})) == AsText(batch.data[row]) ? 0 : 1;
  }
  return misread;
}

absl::Status GrowingMemory::CheckErase(const Erasure& erasure) const {
  if (erasure.addresses.empty() == erasure.keys.empty() || erasure.size() > kMaxBatchRows) {
    return absl::InvalidArgumentError(
        absl::StrFormat("there are %d addresses and %d keys; an erase takes from 1 to %d of either",
                        erasure.addresses.size(), erasure.keys.size(), kMaxBatchRows));
  }
  if (!erasure.addresses.empty() && erasure.addresses.width() != config_.address_bits) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the addresses have %d bits, but the memory has %d",
                        erasure.addresses.width(), config_.address_bits));
  }
  return CheckKeys(erasure.keys);
}

GrowingMemory::Erased GrowingMemory::Erase(const Erasure& erasure) {
  Erased erased;
  for (size_t row = 0; row < erasure.size(); ++row) {
    const auto find = [&] {
      return erasure.keys.empty() ? FirstAt(erasure.addresses[row])
                                  : table_.FindKey(erasure.keys[row]);
    };
    const uint64_t before = erased.locations;
    for (; const std::optional<uint32_t> found = find(); ++erased.locations) table_.Remove(*found);
    erased.missing_rows += erased.locations == before ? 1 : 0;
  }
  return erased;
}

absl::Status GrowingMemory::Import(uint64_t location, const ImportedLocation& imported) {
  SDM_RETURN_IF_ERROR(imported.Check(location));
  if (imported.writes == 0) return absl::OkStatus();
  if (table_.size() == kMaxLocations) return TooManyLocationsError();
  if (table_.writes() + imported.writes > kMaxWrites) {
    return absl::OutOfRangeError(
        absl::StrFormat("the locations have over %d writes in all", kMaxWrites));
  }
  if (Find(imported.address, imported.key)) {
    return absl::InvalidArgumentError(absl::StrFormat("location %d has the %s of an earlier one",
                                                      location,
                                                      imported.key.empty() ? "address" : "key"));
  }
  table_.Append(imported.address, Content::OfCounters(imported.address, imported.counters,
                                                      imported.writes, imported.key));
  return absl::OkStatus();
}

std::vector<int64_t> GrowingMemory::Counters(std::span<const uint32_t> locations) const {
  std::vector<int64_t> sums(config_.data_bits);
  for (const uint32_t location : locations)
    table_.content(location).AddCounters(table_.address(location), sums);
  return sums;
}

std::vector<uint8_t> GrowingMemory::Data(std::span<const uint32_t> locations) const {
  if (locations.size() == 1) {
    const PackedRow datum = table_.content(locations[0]).Datum(table_.address(locations[0]));
    if (!datum.empty()) return {datum.begin(), datum.end()};
  }
  const std::vector<int64_t> sums = Counters(locations);
  std::vector<uint8_t> data(PackedBytes(sums.size()));
  for (size_t bit = 0; bit < sums.size(); ++bit) SetBitIf(sums[bit] >= 0, data, bit);
  return data;
}

bool GrowingMemory::HoldLikeData(std::span<const uint32_t> locations) const {
  if (locations.size() < 2 || !table_.has_own_data()) return true;
  const std::vector<uint8_t> first = Data(locations.first(1));
  const std::vector<uint8_t> second = Data(locations.subspan(1, 1));
  std::vector<uint8_t> differing(first.size());
  std::ranges::transform(first, second, differing.begin(), std::bit_xor());
  if (AreRelated(config_.data_bits, static_cast<double>(CountOnes(first)),
                 static_cast<double>(CountOnes(second)), static_cast<double>(CountOnes(differing)),
                 table_.size())) {
    return true;
  }
  const std::vector<uint8_t> together = Data(locations);
  return std::ranges::count_if(locations, [&](uint32_t one) {
           return Data({&one, 1}) == together;
         }) >= 2;
}

}  // namespace sdm
