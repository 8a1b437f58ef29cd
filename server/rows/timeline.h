#pragma once

#include <span>
#include <vector>

#include "server/rows/clock.h"
#include "server/rows/key_column.h"

namespace sdm::rows {

// Each row's time, from one column or several. It views the columns.
struct Timeline {
  enum class Kind {
    kDates,
    kTimesOfDay,  // They begin again at midnight.
    kNumbers,
    kCounter,  // It tells the order, but not the pace.
  };

  Kind kind;
  Keys columns;                    // From the largest part to the smallest.
  std::vector<TimeStyle> styles;   // One for each of `columns`.
  std::vector<double> times;       // Dates are seconds since 1970 UTC.
  std::span<const int16_t> zones;  // See KeyColumn.
  // Numbers that are out of order are time only if no two rows of a series share one.
  bool is_certain = true;

  double LocalTime(uint32_t row) const {
    return times[row] + (zones.empty() ? 0 : 60 * zones[row]);
  }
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

// How many of the times are equal to an earlier one.
size_t CountRepeats(std::vector<double> times);

}  // namespace sdm::rows
