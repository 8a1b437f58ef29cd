#include "core/binary/growing/content.h"

#include <algorithm>

#include "common/binary_limits.h"
#include "core/binary/types/write_batch.h"

namespace sdm {
namespace {

void AddDatum(PackedRow data, uint64_t writes, std::span<int64_t> sums) {
  const auto step = static_cast<int64_t>(writes);
  for (size_t bit = 0; bit < sums.size(); ++bit) {
    sums[bit] += (2 * static_cast<int64_t>(GetBit(data, bit)) - 1) * step;
  }
}

}  // namespace

Content::Content(Form form, size_t data_bytes, uint64_t writes, absl::string_view key)
    : writes_(writes), data_bytes_(data_bytes), key_bytes_(key.size()), form_(form) {
  if (data_bytes + key.size() == 0) return;
  bytes_ = std::make_unique_for_overwrite<uint8_t[]>(data_bytes + key.size());
  std::ranges::copy(key, bytes_.get() + data_bytes);
}

Content Content::OfDatum(PackedRow address, PackedRow data, uint64_t writes,
                         absl::string_view key) {
  if (AsText(data) == AsText(address)) return {Form::kAddress, 0, writes, key};
  Content content(Form::kBits, data.size(), writes, key);
  std::ranges::copy(data, content.bytes_.get());
  return content;
}

Content Content::OfCounters(PackedRow address, std::span<const int64_t> counters, uint64_t writes,
                            absl::string_view key) {
  const auto is_unanimous = [&](int64_t counter) {
    return std::cmp_equal(std::abs(counter), writes);
  };
  if (std::ranges::all_of(counters, is_unanimous)) {
    std::vector<uint8_t> data(PackedBytes(counters.size()));
    for (size_t bit = 0; bit < counters.size(); ++bit) SetBitIf(counters[bit] > 0, data, bit);
    return OfDatum(address, data, writes, key);
  }
  Content content(Form::kCounters, counters.size() * CounterBytesFor(writes), writes, key);
  content.counters().Visit([&](auto to) { std::ranges::copy(counters, to.begin()); });
  return content;
}

CounterRow Content::counters() const {
  const size_t counter_bytes = CounterBytesFor(writes_);
  return {bytes_.get(), counter_bytes, data_bytes_ / counter_bytes};
}

PackedRow Content::Datum(PackedRow address) const {
  if (form_ == Form::kAddress) return address;
  return form_ == Form::kBits ? PackedRow(bytes_.get(), data_bytes_) : PackedRow();
}

void Content::AddCounters(PackedRow address, std::span<int64_t> sums) const {
  if (form_ != Form::kCounters) return AddDatum(Datum(address), writes_, sums);
  counters().Visit([&](auto own) { std::ranges::transform(sums, own, sums.begin(), std::plus()); });
}

Content Content::With(PackedRow address, PackedRow data, size_t data_bits, uint32_t weight) const {
  if (AsText(Datum(address)) == AsText(data))
    return OfDatum(address, data, writes_ + weight, key());
  std::vector<int64_t> sums(data_bits);
  AddCounters(address, sums);
  AddDatum(data, weight, sums);
  return OfCounters(address, sums, writes_ + weight, key());
}

size_t Content::OwnedBytes(size_t bytes) {
  constexpr size_t kAllocatorBytes = 24;
  return bytes == 0 ? 0 : bytes + kAllocatorBytes;
}

void Content::Save(StateWriter& out) const {
  out.Put<uint64_t>(writes_);
  out.Put<uint8_t>(static_cast<uint8_t>(form_));
  out.PutString(key());
  out.PutArray<uint8_t>({bytes_.get(), data_bytes_});
}

Content Content::Load(StateReader& in, size_t address_bits, size_t data_bits) {
  const auto writes = in.Get<uint64_t>();
  const auto form = static_cast<Form>(in.Get<uint8_t>());
  const std::string key = in.GetString(kMaxKeyBytes);
  const size_t data_bytes = form == Form::kAddress ? 0
                            : form == Form::kBits  ? PackedBytes(data_bits)
                                                   : data_bits * CounterBytesFor(writes);
  in.Require(writes > 0 && writes <= kMaxWrites && form <= Form::kCounters &&
                 (form != Form::kAddress || PackedBytes(address_bits) == PackedBytes(data_bits)),
             "a location's record is out of range");
  if (!in.Allow(OwnedBytes(data_bytes + key.size()) - key.size())) return {};

  Content content(form, data_bytes, writes, key);
  in.GetArray<uint8_t>({content.bytes_.get(), data_bytes});
  if (form == Form::kBits) {
    in.Require(PackedRows::Check(AsText(content.Datum({})), data_bits, "").ok(),
               "a padding bit is set");
  } else if (form == Form::kCounters) {
    const auto is_possible = [most = static_cast<int64_t>(writes)](int64_t counter) {
      return counter >= -most && counter <= most;
    };
    in.Require(
        content.counters().Visit([&](auto own) { return std::ranges::all_of(own, is_possible); }),
        "a counter exceeds its writes");
  }
  return content;
}

}  // namespace sdm
