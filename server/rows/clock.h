#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/state_io.h"
#include "server/rows/calendar.h"
#include "server/rows/columns.h"

namespace sdm::rows {

// How a column writes a time, or a part of it.
enum class TimeStyle : uint8_t {
  kNumber,
  kDate,  // With its time of day, unless that is always midnight.
  kTimeOfDay,
  kDateAlone,  // Beside a column that has the time of day.
  kMonthName,
  kDateDigits,   // 20240131
  kMonthDigits,  // 202401
  kYear,
  kYearOfWeek,  // As ISO 8601 counts weeks.
  kQuarter,
  kMonth,
  kWeek,
  kDay,
  kHour,
  kHourEnding,  // From 1 to 24.
  kMinute,
  kSecond,
};

// Writes the times that follow a recording into its columns of time. Not thread-safe.
struct Clock {
  struct Field {
    std::string column;
    TimeStyle style;
    Calendar calendar;
    std::optional<int> zone;  // Its minutes ahead of UTC, if the column states them.
  };

  // Adds a column of `steps` cells for each field.
  void Continue(size_t steps, Columns& out);

  // Nothing if there is no field.
  std::string Save() const;
  static Clock Load(StateReader& in);

  std::vector<Field> fields;
};

}  // namespace sdm::rows
