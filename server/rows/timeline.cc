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

void Use(const KeyColumn& column, TimeStyle style, Timeline& timeline) {
  timeline.columns.push_back(&column);
  timeline.styles.push_back(style);
  if (!column.zones.empty()) timeline.zones = column.zones;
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
  Timeline timeline{.kind = Timeline::Kind::kDates, .times = date->values};
  Use(*date, date->kind == Kind::kDate ? TimeStyle::kDate : TimeStyle::kDateDigits, timeline);
  return timeline;
}

std::optional<Timeline> FromMonthDigits(const Keys& columns) {
  for (const KeyColumn* column : columns) {
    if (!column->is_whole || !IsWithin(*column, 170001, 220012)) continue;
    const auto [least, most] = std::ranges::minmax(column->values);
    if (!IsClockName(column->name) && (column->index > 0 || most - least < 12)) continue;
    Timeline timeline{.kind = Timeline::Kind::kDates};
    Use(*column, TimeStyle::kMonthDigits, timeline);
    const auto first_day = [&](size_t row) { return DateOfDigits(100 * column->values[row] + 1); };
    if (SetDays(column->values.size(), first_day, timeline)) return timeline;
  }
  return std::nullopt;
}

std::optional<Timeline> FromParts(const Keys& columns) {
  const KeyColumn* year = FindPart(columns, {"year", "yr", "yyyy", "jahr"}, 1000, 9999);
  const KeyColumn* month = FindPart(columns, {"month", "mon", "mo", "mm", "monat"}, 1, 12);
  const KeyColumn* day = FindPart(columns, {"day", "dy", "dd", "tag"}, 1, 31);
  const KeyColumn* week = FindPart(columns, {"week", "wk"}, 1, 53);
  const KeyColumn* quarter = FindPart(columns, {"quarter", "qtr"}, 1, 4);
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
  Use(*year, by_week ? TimeStyle::kYearOfWeek : TimeStyle::kYear, timeline);
  if (by_week) {
    Use(*week, TimeStyle::kWeek, timeline);
  } else if (month == nullptr) {
    Use(*quarter, TimeStyle::kQuarter, timeline);
  } else {
    Use(*month, month->is_whole ? TimeStyle::kMonth : TimeStyle::kMonthName, timeline);
    if (day != nullptr) Use(*day, TimeStyle::kDay, timeline);
  }
  return timeline;
}

// Beside days that do not repeat, "hr" is more likely a heart rate, and a time is a sunrise.
void AddTimeOfDay(const Keys& columns, Timeline& timeline) {
  const auto add = [&](const KeyColumn* part, TimeStyle style, double unit, double first = 0) {
    if (part == nullptr || CountRepeats(timeline.times) == 0) return false;
    if (timeline.styles[0] == TimeStyle::kDate) timeline.styles[0] = TimeStyle::kDateAlone;
    Use(*part, style, timeline);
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
  std::vector<double> values = column.values;
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  Steps steps;
  std::vector<double> sizes;
  for (size_t i = 0; i < values.size(); ++i) {
    steps.Add(values[i]);
    if (i > 0) sizes.push_back(values[i] - values[i - 1]);
  }
  if (column.values.size() < kRowsToTellFrom) return false;
  const bool is_sure = FirstWord(column.name) == "frame" ||
                       (IsPlainTime(column) && FirstWord(column.name).size() > 1);
  return steps.is_even() || (is_sure && Pace(std::move(sizes)).is_regular());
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
  timeline = Timeline{.kind = Timeline::Kind::kTimesOfDay, .times = time->values};
  Use(*time, TimeStyle::kTimeOfDay, *timeline);
  return timeline;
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
  Timeline timeline{.kind = Timeline::Kind::kCounter, .times = numbers.values};
  if (IsClockName(numbers.name)) timeline.kind = Timeline::Kind::kNumbers;
  if (IsUnixTime(numbers)) timeline.kind = Timeline::Kind::kDates;
  timeline.is_certain = timeline.kind == Timeline::Kind::kDates || RunsAsTime(numbers, series);
  Use(numbers, TimeStyle::kNumber, timeline);
  return timeline;
}

size_t CountRepeats(std::vector<double> times) {
  std::ranges::sort(times);
  return times.end() - std::unique(times.begin(), times.end());
}

}  // namespace sdm::rows
