#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/continuous/linear/column_scales.h"
#include "core/continuous/linear/global_map.h"

namespace sdm {

// Finds out whether the global map alone explains a sequence, by letting it run on its own answers
// beside the rows that are written. One-step errors cannot tell: any smooth curve looks linear when
// it is sampled finely enough.
class FreeRun {
 public:
  explicit FreeRun(size_t address_width) : history_(address_width) {}

  // `address` is the history before `data`.
  void Compare(const GlobalMap& map, const ColumnScales& scales, std::span<const double> address,
               std::span<const double> data);

  // Whether the map has kept close to most of the rows, over long stretches.
  bool MapSuffices() const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  uint64_t rows_ = 0;
  uint64_t rows_in_long_runs_ = 0;  // Of the runs that have ended.
  // The run under way.
  uint64_t run_rows_ = 0;
  double run_length_ = 0;  // Of its path, in standard deviations.
  std::vector<double> history_;
};

}  // namespace sdm
