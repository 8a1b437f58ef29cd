#include "core/continuous/sequence/rollout.h"

#include <algorithm>

#include "core/continuous/types/real_rows.h"

namespace sdm {

void LocationRun::Advance(std::span<const double> row) {
  std::ranges::copy(row, std::shift_left(history.begin(), history.end(), row.size()));
}

void Rollout::Save(StateWriter& out) const {
  out.Put<uint64_t>(steps);
  out.PutArray<double>(locations.history);
  locations.bounds.Save(out);
  for (const Method& method : columns) {
    method.locations.Save(out);
    method.ensemble.Save(out);
    method.errors.Save(out);
  }
}

Rollout Rollout::Load(StateReader& in, size_t history, size_t cue_rows, size_t columns) {
  Rollout rollout{{std::vector<double>(history * columns), ColumnRanges(columns), true},
                  std::vector<Method>(columns),
                  in.GetSize(uint64_t{1} << 48, 0)};
  LoadReals(in, rollout.locations.history);
  rollout.locations.bounds.Load(in);
  for (Method& method : rollout.columns) {
    method.locations.Load(in);
    method.ensemble.Load(in, cue_rows);
    method.errors.Load(in);
  }
  return rollout;
}

}  // namespace sdm
