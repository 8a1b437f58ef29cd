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
  kDateDigits,   // 20240131
  kMonthDigits,  // 202401
  kYear,
  kYearOfWeek,  // As ISO 8601 counts weeks.
  kQuarter,
  kMonth,
  kMonthName,
  kWeek,
  kDay,
  kHour,
  kHourEnding,  // From 1 to 24.
  kMinute,
  kSecond,
  kDateAlone,  // Beside a column that has the time of day.
};

// Writes the times that follow a recording into its columns of time. Not thread-safe.
class Clock {
 public:
  struct Field {
    std::string column;
    TimeStyle style;
  };
  static constexpr size_t kMaxFields = 64;

  // The fields together write the calendar's times, with the offset from UTC in `zone` if any.
  void Add(Calendar calendar, std::optional<int> zone, std::vector<Field> fields);

  bool empty() const { return hands_.empty(); }
  bool is_local() const { return !empty() && hands_.front().calendar.is_local(); }
  size_t fields() const;

  // Adds a column of `steps` cells for each field.
  void Continue(size_t steps, Columns& out);

  // Nothing if it is empty.
  std::string Save() const;
  static Clock Load(StateReader& in);

 private:
  struct Hand {
    Calendar calendar;
    std::optional<int> zone;
    std::vector<Field> fields;
  };

  std::vector<Hand> hands_;
};

}  // namespace sdm::rows
