#include "core/binary/types/write_batch.h"

#include "absl/strings/str_format.h"
#include "common/binary_limits.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

absl::Status CheckOneForEachRow(absl::string_view field, size_t entries, size_t rows) {
  if (entries == 0 || entries == rows) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("addresses has %d rows but %s has %d", rows, field, entries));
}

}  // namespace

absl::StatusOr<uint64_t> WriteBatch::Check(const BinaryConfig& config, size_t max_rows,
                                           uint64_t earlier_writes) const {
  if (addresses.empty() || size() > max_rows) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "addresses has %d rows; a write to this memory takes from 1 to %d", size(), max_rows));
  }
  if (size() != data.size()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("addresses has %d rows but data has %d", size(), data.size()));
  }
  if (addresses.width() != config.address_bits || data.width() != config.data_bits) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the rows have %d address bits and %d data bits, but the memory has %d and %d",
        addresses.width(), data.width(), config.address_bits, config.data_bits));
  }
  SDM_RETURN_IF_ERROR(CheckOneForEachRow("weights", weights.size(), size()));
  SDM_RETURN_IF_ERROR(CheckOneForEachRow("keys", keys.size(), size()));
  SDM_RETURN_IF_ERROR(CheckKeys(keys));
  uint64_t writes = 0;
  for (size_t row = 0; row < size(); ++row) {
    if (weight(row) < 1 || weight(row) > kMaxWeight) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "weights, row %d: it is %d, and must be from 1 to %d", row, weight(row), kMaxWeight));
    }
    writes += weight(row);
  }
  if (earlier_writes + writes <= kMaxWrites) return writes;
  return absl::OutOfRangeError(absl::StrFormat(
      "the memory would have had over %d writes, weights included; use smaller weights",
      kMaxWrites));
}

absl::Status CheckKeys(std::span<const absl::string_view> keys) {
  for (size_t row = 0; row < keys.size(); ++row) {
    if (keys[row].size() > kMaxKeyBytes) {
      return absl::InvalidArgumentError(
          absl::StrFormat("keys, row %d: it has %d bytes, and the limit is %d", row,
                          keys[row].size(), kMaxKeyBytes));
    }
  }
  return absl::OkStatus();
}

absl::Status ImportedLocation::Check(uint64_t location) const {
  if (writes > kMaxWrites || key.size() > kMaxKeyBytes) {
    return absl::InvalidArgumentError(
        absl::StrFormat("location %d has %d writes and a key of %d bytes; the limits are %d and %d",
                        location, writes, key.size(), kMaxWrites, kMaxKeyBytes));
  }
  const auto most = static_cast<int64_t>(writes);
  for (size_t bit = 0; bit < counters.size(); ++bit) {
    if (counters[bit] > most || counters[bit] < -most) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "location %d has %d writes, so its counter for bit %d cannot be %d; change its writes "
          "along with its counters",
          location, writes, bit, counters[bit]));
    }
  }
  return absl::OkStatus();
}

}  // namespace sdm
