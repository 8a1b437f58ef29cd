#pragma once

#include <cstdint>
#include <vector>

namespace sdm {

// Counts over everything that a memory has been given.
struct WriteTotals {
  uint64_t rows = 0;
  uint64_t unstored_rows = 0;  // Those that selected no location.
  uint64_t selections = 0;
  std::vector<uint64_t> ones;  // For each data bit.

  // The share of rows that had a one at `bit`. There must be a row.
  double Prior(size_t bit) const {
    return static_cast<double>(ones[bit]) / static_cast<double>(rows);
  }
};

}  // namespace sdm
