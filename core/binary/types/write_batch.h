#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/binary/types/config.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// The most writes that a memory takes in all, weights included. Its sums then stay exact.
inline constexpr uint64_t kMaxWrites = uint64_t{1} << 44;

// Rows to store. A view: what it refers to must outlive it.
struct WriteBatch {
  size_t size() const { return addresses.size(); }
  uint32_t weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  absl::string_view key(size_t row) const { return keys.empty() ? "" : keys[row]; }

  // The sum of the weights, if a memory that has had `earlier_writes` can take the rows.
  absl::StatusOr<uint64_t> Check(const BinaryConfig& config, size_t max_rows,
                                 uint64_t earlier_writes) const;

  PackedRows addresses;
  PackedRows data;
  // These two are empty, or have one entry for each row. An empty key is none.
  std::span<const uint32_t> weights;
  std::vector<absl::string_view> keys;
};

absl::Status CheckKeys(std::span<const absl::string_view> keys);

// One location as an export gave it, perhaps edited since. A view.
struct ImportedLocation {
  // Refuses counters that so many writes could not have made. The error calls it `location`.
  absl::Status Check(uint64_t location) const;

  PackedRow address;
  uint64_t writes;
  std::span<const int64_t> counters;
  absl::string_view key;
};

}  // namespace sdm
