#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/continuous/forecast/column_forecaster.h"
#include "core/continuous/sequence/column_ranges.h"

namespace sdm {

// The locations running on their own answers. After the first step, the history is moved onto the
// nearest learned stretch before each prediction, so that errors do not add up. That costs accuracy
// at short range. It is left out where the global map alone has run free beside most of the data,
// and at the far end of a trend.
struct LocationRun {
  std::vector<double> history;
  ColumnRanges bounds;
  bool started = false;

  // Makes `row` the last of the history.
  void Advance(std::span<const double> row);
};

// A forecast under way.
struct Rollout {
  LocationRun locations;
  std::vector<Method> columns;
  uint64_t steps = 0;  // Taken so far.

  // Carry a rollout from one call to the next.
  void Save(StateWriter& out) const;
  static Rollout Load(StateReader& in, size_t history, size_t cue_rows, size_t columns);
};

}  // namespace sdm
