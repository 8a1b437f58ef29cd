#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// Counts over everything that a memory has been given.
struct WriteTotals {
  uint64_t rows = 0;           // Each as often as its weight says.
  uint64_t unstored_rows = 0;  // Those that selected no location.
  uint64_t selections = 0;
  std::vector<uint64_t> ones;  // For each data bit.

  // The share of rows that had a one at `bit`. There must be a row.
  double Prior(size_t bit) const {
    return static_cast<double>(ones[bit]) / static_cast<double>(rows);
  }

  void Save(StateWriter& out) const {
    out.PutArray<uint64_t>({{rows, unstored_rows, selections}});
    out.PutArray<uint64_t>(ones);
  }

  static WriteTotals Load(StateReader& in, size_t data_bits) {
    // Braces evaluate from left to right.
    WriteTotals totals{in.Get<uint64_t>(), in.Get<uint64_t>(), in.Get<uint64_t>(),
                       std::vector<uint64_t>(data_bits)};
    in.GetArray<uint64_t>(totals.ones);
    in.Require(std::ranges::max(totals.ones) <= totals.rows, "a bit has more ones than writes");
    return totals;
  }
};

}  // namespace sdm
