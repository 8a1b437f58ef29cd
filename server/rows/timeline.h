#pragma once

#include <span>
#include <vector>

#include "server/rows/clock.h"
#include "server/rows/key_columns.h"

namespace sdm::rows {

// Each row's time, from one column or several. It views the columns.
struct Timeline {
  enum class Kind {
    kDates,
    kTimesOfDay,  // They begin again at midnight.
    kNumbers,
    kCounter,  // It tells the order, but not the pace.
  };

  // Rows that a recording's calendar has, and the table lacks.
  struct Gap {
    size_t before;  // The place in the recording of the row that follows them.
    size_t rows;
  };

  // These take the rows of one recording, in order. See Calendar for `skipped_days`.
  Calendar CalendarOf(std::span<const uint32_t> rows, uint32_t skipped_days) const;
  // In order. Together they have no more rows than the recording.
  std::vector<Gap> GapsOf(std::span<const uint32_t> rows, uint32_t skipped_days) const;
  // It also continues `others`, which are further columns that run as time does.
  Clock ClockOf(std::span<const uint32_t> rows, uint32_t skipped_days, const Keys& others) const;

  double LocalTime(uint32_t row) const {
    return times[row] + (zones.empty() ? 0 : 60 * zones[row]);
  }

  Kind kind;
  Keys columns;                    // From the largest part to the smallest.
  std::vector<TimeStyle> styles;   // One for each of `columns`.
  std::vector<double> times;       // Dates are seconds since 1970 UTC.
  std::span<const int16_t> zones;  // See KeyColumn.
  // Numbers that are out of order are time only if no two rows of a series share one.
  bool is_certain = true;
};

// The dates that the columns give, if they give any.
std::optional<Timeline> FindDates(const Keys& columns);

// The columns of numbers that may be time, the likeliest first. `series` has the rows in order.
Keys FindNumberClocks(const Keys& columns, const Grouping& series);
Timeline TimelineOf(const KeyColumn& numbers, const Grouping& series);

// Whether a column of numbers has a name for time, and runs as time does.
bool RunsAsTime(const KeyColumn& column, const Grouping& series);
// Whether it is named for nothing but a row's own time, unlike "hour" or "reaction_time".
bool IsPlainTime(const KeyColumn& column);

}  // namespace sdm::rows
