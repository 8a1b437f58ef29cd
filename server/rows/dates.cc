#include "server/rows/dates.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "server/rows/numbers.h"

namespace sdm::rows {
namespace {

constexpr size_t kMaxDateBytes = 64;
constexpr auto kMonths = std::to_array<absl::string_view>(
    {"january", "february", "march", "april", "may", "june", "july", "august", "september",
     "october", "november", "december"});
constexpr auto kWeekdays = std::to_array<absl::string_view>(
    {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"});

// Removes and returns the characters at the front of `text` that `belongs` accepts.
template <typename Predicate>
absl::string_view Take(absl::string_view& text, Predicate belongs) {
  const auto run = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

// -1 unless there are one to four digits.
int ValueOf(absl::string_view digits) {
  int value = 0;
  return digits.size() <= 4 && absl::SimpleAtoi(digits, &value) ? value : -1;
}

// The position, from 1, of the name that `word` abbreviates, or 0.
int FindName(std::span<const absl::string_view> names, absl::string_view word) {
  for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (absl::StartsWithIgnoreCase(names[i], word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

// Two digits are a year from 1969 to 2068, as in strptime.
int YearOf(absl::string_view digits) {
  const int year = ValueOf(digits);
  if (digits.size() == 2) return year + (year < 69 ? 2000 : 1900);
  return digits.size() == 4 ? year : -1;
}

// The seconds by which "Z", "UTC", "+02:00" or "-0500" is ahead of UTC.
std::optional<int> ReadZone(absl::string_view text) {
  text = absl::StripPrefix(absl::StripPrefix(text, "UTC"), "GMT");
  if (text.empty() || text == "Z" || text == "z") return 0;
  const int sign = absl::ConsumePrefix(&text, "-") ? -1 : absl::ConsumePrefix(&text, "+") ? 1 : 0;
  const absl::string_view digits = Take(text, IsDigit);
  const int hours = ValueOf(digits.substr(0, 2));
  int minutes = digits.size() > 2 ? ValueOf(digits.substr(2)) : 0;
  if (absl::ConsumePrefix(&text, ":")) minutes = ValueOf(Take(text, IsDigit));
  if (sign == 0 || !text.empty() || hours < 0 || hours > 14 || minutes < 0 || minutes > 59) {
    return std::nullopt;
  }
  return sign * (hours * 3600 + minutes * 60);
}

// Seconds after midnight UTC, for "13:45", "1:45:10.5 PM" or "13:45:10+02:00".
std::optional<double> ReadTime(absl::string_view text, std::optional<int>& stated_zone) {
  int hour = ValueOf(Take(text, IsDigit));
  if (hour < 0 || !absl::ConsumePrefix(&text, ":")) return std::nullopt;
  const absl::string_view minute = Take(text, IsDigit);
  double second = 0;
  if (absl::ConsumePrefix(&text, ":") &&
      !absl::SimpleAtod(Take(text, [](char c) { return IsDigit(c) || c == '.'; }), &second)) {
    return std::nullopt;
  }
  text = absl::StripLeadingAsciiWhitespace(absl::StripPrefix(text, "\u202f"));
  if (const bool pm = absl::StartsWithIgnoreCase(text, "pm");
      pm || absl::StartsWithIgnoreCase(text, "am")) {
    if (hour > 12) return std::nullopt;
    hour = hour % 12 + (pm ? 12 : 0);
    text = absl::StripLeadingAsciiWhitespace(text.substr(2));
  }
  const std::optional<int> zone = ReadZone(text);
  if (!zone || minute.size() != 2 || ValueOf(minute) > 59 || second >= 61) return std::nullopt;
  const double seconds = hour * 3600 + ValueOf(minute) * 60 + second;
  if (hour > 23 && seconds != kSecondsPerDay) return std::nullopt;
  if (!text.empty()) stated_zone = zone;
  return seconds - *zone;
}

// A date cut into its numbers and the month's name.
struct DateParts {
  std::array<absl::string_view, 3> numbers;
  size_t count = 0;
  int named_month = 0;
  std::array<absl::string_view, 3> separators;  // What follows each number.
};

std::optional<DateParts> SplitDate(absl::string_view text) {
  const auto is_separator = [](char c) { return absl::StrContains("-/., ", c); };
  DateParts parts;
  while (!text.empty()) {
    if (IsDigit(text[0]) && parts.count < parts.numbers.size()) {
      parts.numbers[parts.count] = Take(text, IsDigit);
      for (const char* ordinal : {"st", "nd", "rd", "th"}) absl::ConsumePrefix(&text, ordinal);
      parts.separators[parts.count++] = Take(text, is_separator);
      continue;
    }
    const absl::string_view word = Take(text, absl::ascii_isalpha);
    if (FindName(kWeekdays, word) == 0) {
      if (parts.named_month != 0) return std::nullopt;
      parts.named_month = MonthNamed(word);
      if (parts.named_month == 0) return std::nullopt;
    }
    Take(text, is_separator);
  }
  return parts;
}

DateReadings Always(std::optional<double> seconds) { return {{seconds, seconds, seconds}}; }

// The first day of "2024Q1" or "2024-Q1".
std::optional<double> ReadQuarter(absl::string_view text) {
  const absl::string_view year = Take(text, IsDigit);
  if (!absl::ConsumePrefix(&text, "-")) absl::ConsumePrefix(&text, " ");
  if (year.size() != 4 || !absl::ConsumePrefix(&text, "Q") || text.size() != 1) return std::nullopt;
  return Midnight(YearOf(year), 3 * ValueOf(text) - 2, 1);
}

DateReadings ReadDay(absl::string_view text) {
  const std::optional<DateParts> parts = SplitDate(text);
  if (!parts) return Always(ReadQuarter(text));
  const auto [first, second, third] = parts->numbers;
  const bool year_first = first.size() == 4;
  if (const int month = parts->named_month; month != 0) {
    if (parts->count == 1 && year_first) return Always(Midnight(YearOf(first), month, 1));
    if (parts->count != 2) return {};
    return Always(
        Midnight(YearOf(year_first ? first : second), month, ValueOf(year_first ? second : first)));
  }

  const absl::string_view separator = parts->separators[0];
  if (parts->count == 2 && year_first && separator == "-" && second.size() == 2) {
    return Always(Midnight(YearOf(first), ValueOf(second), 1));
  }
  if (parts->count != 3 || separator != parts->separators[1] || second.size() > 2) return {};
  const bool dotted = separator == "." || separator == ". ";
  if (!dotted && separator != "-" && separator != "/") return {};
  const auto year_month_day = Midnight(YearOf(first), ValueOf(second), ValueOf(third));
  if (year_first) return Always(year_month_day);
  // 1.2.10 is a version number.
  if (dotted && third.size() == 2 && second.size() == 1) return {};
  return {{Midnight(YearOf(third), ValueOf(second), ValueOf(first)),
           Midnight(YearOf(third), ValueOf(first), ValueOf(second)), year_month_day}};
}

}  // namespace

bool DateReadings::ambiguous() const {
  const auto differ = [&](size_t a, size_t b) {
    return seconds[a] && seconds[b] && *seconds[a] != *seconds[b];
  };
  return differ(0, 1) || differ(0, 2) || differ(1, 2);
}

DateReadings ReadDate(absl::string_view text) {
  if (text.size() > kMaxDateBytes || std::ranges::none_of(text, IsDigit)) return {};
  size_t time_start = text.find(':');
  if (time_start == absl::string_view::npos) return ReadDay(text);

  while (time_start > 0 && IsDigit(text[time_start - 1])) --time_start;
  std::optional<int> zone;
  const std::optional<double> time = ReadTime(text.substr(time_start), zone);
  if (!time) return {};
  DateReadings readings =
      time_start == 0 ? Always(0) : ReadDay(absl::StripSuffix(text.substr(0, time_start), "T"));
  for (std::optional<double>& seconds : readings.seconds) {
    if (seconds) *seconds += *time;
  }
  readings.has_day = time_start > 0;
  readings.zone = zone;
  return readings;
}

std::optional<double> Midnight(int year, int month, int day) {
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > 31) return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return kSecondsPerDay * std::chrono::sys_days(date).time_since_epoch().count();
}

std::optional<double> DateOfDigits(double number) {
  if (!(number >= 1e7 && number < 3e7) || number != std::floor(number)) return std::nullopt;
  const auto digits = static_cast<int>(number);
  return Midnight(digits / 10000, digits / 100 % 100, digits % 100);
}

std::optional<double> DateOfDayNumber(double number) {
  // Five digits, up to the year 2119: a year or a small count is no date.
  constexpr double kDayNumberOf1970 = 25569;
  if (!(number >= 10000 && number < 80000)) return std::nullopt;
  return std::round((number - kDayNumberOf1970) * kSecondsPerDay);
}

int MonthNamed(absl::string_view word) { return FindName(kMonths, word); }

}  // namespace sdm::rows
