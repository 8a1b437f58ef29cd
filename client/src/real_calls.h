#pragma once

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "client/src/request_for.h"
#include "common/defaults.h"
#include "sdm/continuous_memory.h"

// What the clients of continuous and sequence memories share.
namespace sdm::client {

// The server checks the same, but only one call's rows, when those before are already in.
inline absl::StatusOr<size_t> CountRows(absl::string_view what, RealRows values, size_t width,
                                        bool may_be_missing = false) {
  if (values.size() % width != 0) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s: %d values are not a whole number of rows of %d", what, values.size(), width));
  }
  const auto bad = std::ranges::find_if_not(
      values, [&](double v) { return std::abs(v) <= 1e100 || (may_be_missing && std::isnan(v)); });
  if (bad == values.end()) return values.size() / width;
  const size_t at = bad - values.begin();
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s: row %d, column %d (counting from 0) is %g; give finite numbers within ±1e100", what,
      at / width, at % width, *bad));
}

// A quarter of what the server would take, so that the memory's other users wait less.
inline size_t RowsPerCall(const v1::ContinuousState& state, size_t width) {
  constexpr size_t kRoomForOtherFields = 1024;
  return std::clamp<size_t>(state.max_call_rows() / 4, 1,
                            (kMaxChangeBytes - kRoomForOtherFields) / sizeof(double) / width);
}

// At most `count` rows from `first` on.
inline void SetRows(RealRows values, size_t width, size_t first, size_t count,
                    google::protobuf::RepeatedField<double>& out) {
  const RealRows rest = values.subspan(first * width);
  out.Assign(rest.begin(), rest.begin() + std::min(rest.size(), count * width));
}

// `writes` is the number of rows that one pass writes.
inline v1::TemperatureSchedule ScheduleOf(const TrainingOptions& options, uint64_t writes) {
  v1::TemperatureSchedule schedule = *options.temperature;
  if (schedule.rows() == 0) schedule.set_rows(writes * options.passes);
  return schedule;
}

}  // namespace sdm::client
