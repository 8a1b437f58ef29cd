#include "server/rows/timeline.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/algorithm/container.h"
#include "absl/time/civil_time.h"
#include "common/column_names.h"
#include "server/rows/dates.h"

namespace sdm::rows {
namespace {

using Kind = KeyColumn::Kind;

bool IsWithin(const KeyColumn& column, double least, double most) {
  return std::ranges::all_of(column.values, [&](double v) { return v >= least && v <= most; });
}

bool Varies(const KeyColumn& column) {
  return std::ranges::adjacent_find(column.values, std::not_equal_to()) != column.values.end();
}

const KeyColumn* FindIf(const Keys& columns, const auto& fits) {
  const auto found = std::ranges::find_if(columns, [&](const KeyColumn* c) { return fits(*c); });
  return found == columns.end() ? nullptr : *found;
}

// A column that holds one part of a date.
const KeyColumn* FindPart(const Keys& columns, std::initializer_list<absl::string_view> names,
                          double least, double most) {
  return FindIf(columns, [&](const KeyColumn& column) {
    return (column.is_whole || column.kind == Kind::kMonthName) &&
           absl::c_linear_search(names, LooseName(column.name)) && IsWithin(column, least, most);
  });
}

void AddPart(const KeyColumn& column, TimeStyle style, Timeline& timeline) {
  timeline.columns.push_back(&column);
  timeline.styles.push_back(style);
  if (!column.zones.empty()) timeline.zones = column.zones;
}

Timeline FromColumn(const KeyColumn& column, Timeline::Kind kind, TimeStyle style) {
  return {kind, {&column}, {style}, column.values, column.zones};
}

// False unless every row is a day of the calendar.
bool SetDays(size_t rows, const auto& day_of, Timeline& timeline) {
  timeline.times.resize(rows);
  for (size_t row = 0; row < rows; ++row) {
    const std::optional<double> midnight = day_of(row);
    if (!midnight) return false;
    timeline.times[row] = *midnight;
  }
  return true;
}

std::optional<Timeline> FromDateColumn(const Keys& columns) {
  const auto is_date = [](const KeyColumn& column) {
    return column.kind == Kind::kDate || column.kind == Kind::kDateDigits;
  };
  const KeyColumn* date = FindIf(columns, [&](auto& c) { return is_date(c) && Varies(c); });
  if (date == nullptr) date = FindIf(columns, is_date);
  if (date == nullptr) return std::nullopt;
  return FromColumn(*date, Timeline::Kind::kDates,
                    date->kind == Kind::kDate ? TimeStyle::kDate : TimeStyle::kDateDigits);
}

std::optional<Timeline> FromMonthDigits(const Keys& columns) {
  for (const KeyColumn* column : columns) {
    if (!column->is_whole || !IsWithin(*column, 170001, 220012)) continue;
    const auto [least, most] = std::ranges::minmax(column->values);
    if (!IsClockName(column->name) && (column->index > 0 || most - least < 12)) continue;
    Timeline timeline{.kind = Timeline::Kind::kDates};
    AddPart(*column, TimeStyle::kMonthDigits, timeline);
    const auto first_day = [&](size_t row) { return DateOfDigits(100 * column->values[row] + 1); };
    if (SetDays(column->values.size(), first_day, timeline)) return timeline;
  }
  return std::nullopt;
}

// Stands in for a missing column of years. A new one begins where January follows December, if the
// months fall nowhere else. Only a year with a 29 February is a leap year.
std::vector<double> MakeUpYears(const std::vector<double>& months,
                                const std::vector<double>& days) {
  std::vector<double> years(months.size());
  double leap_year = -1;
  bool is_in_order = true;
  for (size_t row = 0; row < years.size(); ++row) {
    const bool falls = row > 0 && months[row] < months[row - 1];
    is_in_order = is_in_order && (!falls || months[row - 1] - months[row] == 11);
    if (row > 0) years[row] = years[row - 1] + (falls ? 1 : 0);
    if (months[row] == 2 && days[row] == 29) leap_year = years[row];
  }
  for (double& year : years) year = 2004 + (is_in_order ? year - leap_year : leap_year < 0 ? 1 : 0);
  return years;
}

std::optional<Timeline> FromParts(const Keys& columns) {
  const KeyColumn* year = FindPart(columns, {"year", "yr", "yyyy", "jahr"}, 1000, 9999);
  const KeyColumn* month = FindPart(columns, {"month", "mon", "mo", "mm", "monat"}, 1, 12);
  const KeyColumn* day = FindPart(columns, {"day", "dy", "dd", "tag"}, 1, 31);
  const KeyColumn* week = FindPart(columns, {"week", "wk"}, 1, 53);
  const KeyColumn* quarter = FindPart(columns, {"quarter", "qtr"}, 1, 4);
  const KeyColumn* const written_year = year;
  KeyColumn made_up;  // Not beside a day that may be of the week.
  if (year == nullptr && month != nullptr && day != nullptr && !IsWithin(*day, 1, 7)) {
    made_up.values = MakeUpYears(month->values, day->values);
    year = &made_up;
  }
  if (year == nullptr || (month == nullptr && week == nullptr && quarter == nullptr)) {
    return std::nullopt;
  }
  const auto at = [](const KeyColumn* part, size_t row) {
    return part == nullptr ? 1 : static_cast<int>(part->values[row]);
  };
  const bool by_week = week != nullptr && (month == nullptr || day == nullptr);
  const auto day_of = [&](size_t row) -> std::optional<double> {
    if (by_week) {
      // The first week is the one that has 4 January.
      const absl::CivilDay monday =
          absl::PrevWeekday(absl::CivilDay(at(year, row), 1, 5), absl::Weekday::monday);
      return kSecondsPerDay * (monday + 7 * (at(week, row) - 1) - absl::CivilDay(1970, 1, 1));
    }
    if (month == nullptr) return Midnight(at(year, row), 3 * at(quarter, row) - 2, 1);
    return Midnight(at(year, row), at(month, row), at(day, row));
  };
  Timeline timeline{.kind = Timeline::Kind::kDates};
  if (!SetDays(year->values.size(), day_of, timeline)) return std::nullopt;
  if (year == written_year)
    AddPart(*year, by_week ? TimeStyle::kYearOfWeek : TimeStyle::kYear, timeline);
  if (by_week) {
    AddPart(*week, TimeStyle::kWeek, timeline);
  } else if (month == nullptr) {
    AddPart(*quarter, TimeStyle::kQuarter, timeline);
  } else {
    AddPart(*month, month->is_whole ? TimeStyle::kMonth : TimeStyle::kMonthName, timeline);
    if (day != nullptr) AddPart(*day, TimeStyle::kDay, timeline);
  }
  return timeline;
}

// Beside days that do not repeat, "hr" is more likely a heart rate, and a time is a sunrise.
void AddTimeOfDay(const Keys& columns, Timeline& timeline) {
  const auto add = [&](const KeyColumn* part, TimeStyle style, double unit, double first = 0) {
    if (part == nullptr || CountRepeats(timeline.times) == 0) return false;
    if (timeline.styles[0] == TimeStyle::kDate) timeline.styles[0] = TimeStyle::kDateAlone;
    AddPart(*part, style, timeline);
    for (size_t row = 0; row < timeline.times.size(); ++row) {
      timeline.times[row] += unit * (part->values[row] - first);
    }
    return true;
  };
  const auto is_midnight = [](double time) { return std::fmod(time, kSecondsPerDay) == 0; };
  if (!std::ranges::all_of(timeline.times, is_midnight)) return;
  const auto is_time = [](const KeyColumn& column) { return column.kind == Kind::kTimeOfDay; };
  if (add(FindIf(columns, is_time), TimeStyle::kTimeOfDay, 1)) return;
  const KeyColumn* hour = FindPart(columns, {"hour", "hr", "hh", "hourending", "stunde"}, 0, 24);
  const bool from_one = hour != nullptr && !IsWithin(*hour, 0, 23) && IsWithin(*hour, 1, 24);
  if (add(hour, from_one ? TimeStyle::kHourEnding : TimeStyle::kHour, 3600, from_one ? 1 : 0) &&
      add(FindPart(columns, {"minute", "min", "mi"}, 0, 59), TimeStyle::kMinute, 60)) {
    add(FindPart(columns, {"second", "sec", "ss"}, 0, 60), TimeStyle::kSecond, 1);
  }
}

bool HasTimeName(const KeyColumn& column) {
  if (column.kind != Kind::kNumber) return false;
  return column.is_named ? IsClockName(column.name) || IsCounterName(column.name)
                         : column.index == 0;
}

bool IsUnixTime(const KeyColumn& column) {
  return column.is_named && IsClockName(column.name) && IsWithin(column, 3e8, 4.3e9);
}

// Whether the different values, once sorted, step as time does.
bool IsTimeOutOfOrder(const KeyColumn& column) {
  constexpr size_t kRowsToTellFrom = 8;
  if (column.values.size() < kRowsToTellFrom) return false;
  std::vector<double> values = column.values;
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  Steps steps;
  for (const double value : values) steps.Add(value);
  const bool is_sure = FirstWord(column.name) == "frame" ||
                       (IsPlainTime(column) && FirstWord(column.name).size() > 1);
  return steps.is_even() || (is_sure && Pace(Differences(values)).is_regular());
}

// Those that a calendar looks at.
std::span<const uint32_t> LastRows(std::span<const uint32_t> rows) {
  return rows.last(std::min(rows.size(), Calendar::kRows));
}

}  // namespace

std::optional<Timeline> FindDates(const Keys& columns) {
  std::optional<Timeline> timeline = FromDateColumn(columns);
  if (!timeline) timeline = FromParts(columns);
  if (!timeline) timeline = FromMonthDigits(columns);
  if (timeline) {
    AddTimeOfDay(columns, *timeline);
    return timeline;
  }
  const KeyColumn* time = FindIf(columns, [](auto& c) { return c.kind == Kind::kTimeOfDay; });
  if (time == nullptr) return std::nullopt;
  return FromColumn(*time, Timeline::Kind::kTimesOfDay, TimeStyle::kTimeOfDay);
}

bool RunsAsTime(const KeyColumn& column, const Grouping& series) {
  if (!HasTimeName(column)) return false;
  const Steps steps(column.values, series);
  if (!column.is_named) return steps.is_even();
  return steps.RunsForward() || (steps.RunsBackward() && steps.is_even()) ||
         (steps.total() == 0 && FirstWord(column.name).size() > 1);
}

bool IsPlainTime(const KeyColumn& column) {
  constexpr absl::string_view kWords[] = {"t", "ts", "ds", "time", "timestamp", "zeit"};
  return column.kind == Kind::kNumber && absl::c_linear_search(kWords, FirstWord(column.name));
}

Keys FindNumberClocks(const Keys& columns, const Grouping& series) {
  // A saved index that is out of order says less than any column with a name.
  enum Rank { kClock, kClockOutOfOrder, kCounter, kCounterOutOfOrder, kIndexOutOfOrder };
  std::multimap<Rank, const KeyColumn*> ranked;
  for (const KeyColumn* column : columns) {
    if (!HasTimeName(*column)) continue;
    const bool is_clock = IsClockName(column->name);
    if (RunsAsTime(*column, series) || (IsUnixTime(*column) && IsPlainTime(*column))) {
      ranked.emplace(is_clock ? kClock : kCounter, column);
    } else if (IsTimeOutOfOrder(*column)) {
      const Rank rank = column->is_named ? kCounterOutOfOrder : kIndexOutOfOrder;
      ranked.emplace(is_clock ? kClockOutOfOrder : rank, column);
    }
  }
  Keys clocks;
  for (const auto& [rank, column] : ranked) clocks.push_back(column);
  return clocks;
}

Timeline TimelineOf(const KeyColumn& numbers, const Grouping& series) {
  Timeline timeline = FromColumn(numbers, Timeline::Kind::kCounter, TimeStyle::kNumber);
  if (IsClockName(numbers.name)) timeline.kind = Timeline::Kind::kNumbers;
  if (IsUnixTime(numbers)) timeline.kind = Timeline::Kind::kDates;
  timeline.is_certain = timeline.kind == Timeline::Kind::kDates || RunsAsTime(numbers, series);
  return timeline;
}

Calendar Timeline::CalendarOf(std::span<const uint32_t> rows, uint32_t skipped_days) const {
  std::vector<double> local;
  for (const uint32_t row : LastRows(rows)) local.push_back(LocalTime(row));
  return kind == Kind::kDates ? Calendar::OfDates(local, skipped_days) : Calendar::OfNumbers(local);
}

std::vector<Timeline::Gap> Timeline::GapsOf(std::span<const uint32_t> rows,
                                            uint32_t skipped_days) const {
  if (kind == Kind::kCounter) return {};  // It may number the rows of some larger table.
  const Calendar calendar = CalendarOf(rows, skipped_days);
  const auto time = [&](size_t i) {
    return calendar.is_local() ? LocalTime(rows[i]) : times[rows[i]];
  };
  std::vector<Gap> gaps;
  size_t left = rows.size();
  size_t even_steps = 0;
  for (size_t i = 1; i < rows.size() && calendar.moves() && left > 0; ++i) {
    const double steps = (time(i) - time(i - 1)) / calendar.step();
    even_steps += std::abs(steps - 1) < 0.125 ? 1 : 0;
    // Nights and weekends may make up five sixths of a gap.
    if (steps < 1.5 || steps > 6.0 * static_cast<double>(left)) continue;
    const size_t count = calendar.CountBetween(time(i - 1), time(i), left);
    if (count > 0) gaps.push_back({i, count});
    left -= count;
  }
  // Events that come at any time have no place where one is absent.
  if (2 * even_steps < rows.size()) gaps.clear();
  return gaps;
}

Clock Timeline::ClockOf(std::span<const uint32_t> rows, uint32_t skipped_days,
                        const Keys& others) const {
  Clock clock;
  const Calendar calendar = CalendarOf(rows, skipped_days);
  const auto zone = zones.empty() ? std::nullopt : std::optional<int>(zones[rows.back()]);
  for (size_t i = 0; i < columns.size(); ++i) {
    clock.fields.push_back({columns[i]->name, styles[i], calendar, zone});
  }
  for (const KeyColumn* column : others) {
    const std::vector<double> values = ValuesAt(column->values, LastRows(rows));
    // Beside a date, an hour or a month would run past its last.
    if (!std::ranges::is_sorted(values) || (kind == Kind::kDates && IsClockName(column->name)))
      continue;
    clock.fields.push_back({column->name, TimeStyle::kNumber, Calendar::OfNumbers(values)});
  }
  std::erase_if(clock.fields, [](const Clock::Field& field) { return !field.calendar.moves(); });
  return clock;
}

}  // namespace sdm::rows
