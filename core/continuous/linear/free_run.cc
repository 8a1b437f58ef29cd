#include "core/continuous/linear/free_run.h"

#include <algorithm>
#include <cmath>

namespace sdm {
namespace {

// Both in standard deviations. A straight line through all the data is 3.5 long.
constexpr double kTolerance = 0.005;
constexpr double kLongPath = 5;

}  // namespace

void FreeRun::Compare(const GlobalMap& map, const ColumnScales& scales,
                      std::span<const double> address, std::span<const double> data) {
  if (run_rows_ == 0) std::ranges::copy(address, history_.begin());
  std::vector<double> next(data.size());
  map.Predict(history_, next);
  ++rows_;

  const std::span<const double> previous = address.last(data.size());
  bool close = true;
  double squared_step = 0;
  for (size_t column = 0; column < data.size(); ++column) {
    const double unit = scales.InverseSpreadOf(column);
    close &= std::abs(next[column] - data[column]) * unit < kTolerance;
    squared_step += std::pow((data[column] - previous[column]) * unit, 2);
  }
  if (close) {
    ++run_rows_;
    run_length_ += std::sqrt(squared_step / data.size());
    std::ranges::copy(next, std::shift_left(history_.begin(), history_.end(), data.size()));
    return;
  }
  if (run_length_ >= kLongPath) rows_in_long_runs_ += run_rows_;
  run_rows_ = 0;
  run_length_ = 0;
}

bool FreeRun::MapSuffices() const {
  const bool run_counts = run_length_ >= kLongPath || (run_length_ >= 1 && run_rows_ > rows_ / 2);
  return rows_in_long_runs_ + (run_counts ? run_rows_ : 0) > rows_ / 2;
}

void FreeRun::Save(StateWriter& out) const {
  for (const uint64_t count : {rows_, rows_in_long_runs_, run_rows_}) out.Put<uint64_t>(count);
  out.Put<double>(run_length_);
  out.PutArray<double>(history_);
}

// Any values are safe here: they decide only which way a rollout is made.
void FreeRun::Load(StateReader& in) {
  for (uint64_t* count : {&rows_, &rows_in_long_runs_, &run_rows_}) *count = in.Get<uint64_t>();
  run_length_ = in.Get<double>();
  in.GetArray<double>(history_);
}

}  // namespace sdm
