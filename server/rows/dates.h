#pragma once

#include <array>
#include <optional>

#include "absl/strings/string_view.h"

namespace sdm::rows {

inline constexpr double kSecondsPerDay = 86400;

// What a cell means as a date. "2024-01-02" means the same in every order, and "01/02/2024" does
// not.
struct DateReadings {
  // Since 1970-01-01 UTC, with the day first, the month first and the year first.
  std::array<std::optional<double>, 3> seconds;
  bool has_day = true;
  std::optional<int> zone;  // The seconds by which it is ahead of UTC, if it says.

  bool any() const { return seconds[0] || seconds[1] || seconds[2]; }
  bool ambiguous() const;
};

// Reads a date, a time or both, in any of the spellings of docs/files.md, or gives no reading.
// A time without a zone is taken as UTC, and one without a date as on 1970-01-01.
DateReadings ReadDate(absl::string_view text);

// The seconds at which a day begins, if there is such a day.
std::optional<double> Midnight(int year, int month, int day);

// Read 20240131, and a spreadsheet's day number such as 45322. These pass for plain numbers, so ask
// only where a date is expected.
std::optional<double> DateOfDigits(double number);
std::optional<double> DateOfDayNumber(double number);

// From 1 to 12 for a word such as "Jan", or 0.
int MonthNamed(absl::string_view word);

}  // namespace sdm::rows
