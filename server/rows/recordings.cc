#include "server/rows/recordings.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/status_macros.h"
#include "server/rows/dates.h"

namespace sdm::rows {
namespace {

using Kind = Timeline::Kind;

Keys Without(Keys columns, const Keys& taken) {
  std::erase_if(columns, [&](const KeyColumn* c) { return std::ranges::count(taken, c) > 0; });
  return columns;
}

// The last values that a calendar looks at.
std::vector<double> LastOf(std::span<const uint32_t> rows, const auto& value) {
  std::vector<double> values;
  for (const uint32_t row : rows.last(std::min(rows.size(), Calendar::kRows))) {
    values.push_back(value(row));
  }
  return values;
}

// A time of day that falls by over half a day has passed midnight.
void PassMidnights(std::span<const uint32_t> rows, std::vector<double>& times) {
  double days = 0;
  for (size_t i = 1; i < rows.size(); ++i) {
    double& time = times[rows[i]];
    if (time + days < times[rows[i - 1]] - kSecondsPerDay / 2) days += kSecondsPerDay;
    time += days;
  }
}

// Whether local times fall back only where the clocks did, and so go through an hour again.
bool FallsOnlyWithTheClocks(std::span<const uint32_t> rows, const std::vector<double>& times) {
  constexpr double kHour = 3600;
  for (size_t i = 1; i < rows.size(); ++i) {
    if (times[rows[i]] >= times[rows[i - 1]]) continue;
    if (i < 2) return false;
    const double step = times[rows[i - 1]] - times[rows[i - 2]];
    if (step <= 0 || times[rows[i]] + kHour != times[rows[i - 1]] + step) return false;
    if (std::fmod(times[rows[i]], kHour) >= step) return false;
    if (std::fmod(times[rows[i]], kSecondsPerDay) > 4 * kHour) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Recordings> Recordings::Find(Keys columns, Keys split, size_t rows, Notes& notes) {
  Recordings found;
  found.series_ = split.empty() ? FindNamedSeries(columns, rows) : std::move(split);
  SDM_RETURN_IF_ERROR(found.FindTimeline(Without(columns, found.series_), rows));

  // A name that comes back later, as an activity's does, begins another recording.
  Grouping groups = GroupByRun(found.series_, rows);
  if (groups.size() > 1) {
    Grouping by_value = GroupByValue(found.series_, rows);
    const bool share_times = found.timeline_ && 10 * CountRepeats(found.timeline_->times) > rows;
    found.is_interleaved_ =
        by_value.size() < groups.size() && (share_times || 4 * groups.size() > rows);
    if (found.is_interleaved_) groups = std::move(by_value);
  }
  found.recordings_ = std::move(groups);
  if (!found.timeline_) return found;
  const bool has_moved = found.Arrange(notes);

  columns = Without(Without(std::move(columns), found.series_), found.timeline_->columns);
  for (const KeyColumn* column : columns) {
    if (RunsAsTime(*column, found.recordings_)) found.other_clocks_.push_back(column);
  }
  // A count of frames may start again while the time of day goes on.
  if (!has_moved && !found.other_clocks_.empty()) {
    const KeyColumn& first = *found.other_clocks_.front();
    if (IsCounterName(first.name) && first.index < found.timeline_->columns.front()->index &&
        Steps(first.values, found.recordings_).RunsForward()) {
      found.CutWhereItFalls(first.values);
    }
  }
  found.MeasurePace(notes);
  return found;
}

absl::Status Recordings::FindTimeline(const Keys& columns, size_t rows) {
  const auto adopt = [&](Timeline timeline) {
    Keys series = series_;
    const size_t repeats =
        ExplainRepeats(timeline.times, Without(columns, timeline.columns), series);
    if (!timeline.is_certain && repeats > 0) return false;
    timeline_ = std::move(timeline);
    series_ = std::move(series);
    return true;
  };
  std::optional<Timeline> dates = FindDates(columns);
  const bool has_dates = dates.has_value();
  // One date on every row says when the recording was made.
  const bool stands_still = dates && rows > 1 && CountRepeats(dates->times) + 1 == rows;
  if (dates && !stands_still && adopt(*std::move(dates))) return absl::OkStatus();

  const Grouping groups = GroupByValue(series_, rows);
  for (const KeyColumn* column : FindNumberClocks(columns, groups)) {
    if (adopt(TimelineOf(*column, groups))) break;
  }
  // Beside a clock that is in order, T is more likely a temperature.
  if (has_dates || (timeline_ && timeline_->kind != Kind::kCounter)) return absl::OkStatus();
  for (const KeyColumn* column : columns) {
    if (!IsPlainTime(*column) || Steps(column->values, groups).falls() == 0) continue;
    return Invalid("column ", QuotedCell(column->name),
                   " looks like time but is not in order; sort the rows by it or, if it is not "
                   "time, name it in --columns or --ignore");
  }
  return absl::OkStatus();
}

bool Recordings::Arrange(Notes& notes) {
  std::vector<double>& times = timeline_->times;
  const auto time = [&](uint32_t row) { return times[row]; };
  bool reversed = false;
  bool sorted = false;
  Grouping arranged;
  for (size_t i = 0; i < recordings_.size(); ++i) {
    Grouping group{{recordings_[i].begin(), recordings_[i].end()}, {recordings_[i].size()}};
    if (timeline_->kind == Kind::kTimesOfDay &&
        3 * Steps(times, group).falls() <= group.rows.size()) {
      PassMidnights(group.rows, times);
    }
    const Steps steps(times, group);
    const bool keeps_order = steps.falls() == 0 || (timeline_->kind == Kind::kDates &&
                                                    FallsOnlyWithTheClocks(group.rows, times));
    if (!keeps_order && steps.rises() == 0) {
      std::ranges::reverse(group.rows);
      reversed = true;
    } else if (!keeps_order && (!steps.RunsForward() || IsOneRecording(group))) {
      std::ranges::stable_sort(group.rows, {}, time);
      sorted = true;
    }
    for (size_t j = 0; j < group.rows.size(); ++j) {
      if (j > 0 && !keeps_order && time(group.rows[j]) < time(group.rows[j - 1])) {
        arranged.ends.push_back(arranged.rows.size());
      }
      arranged.rows.push_back(group.rows[j]);
    }
    arranged.ends.push_back(arranged.rows.size());
  }
  recordings_ = std::move(arranged);
  const std::string& name = timeline_->columns.front()->name;
  if (reversed) AddNote(name, "runs backwards, so the rows are taken in reverse", notes);
  if (sorted) AddNote(name, "is out of order, so the rows are sorted by it", notes);
  return reversed || sorted;
}

// Whether rows whose time falls back now and then have come late, and have not begun again.
bool Recordings::IsOneRecording(const Grouping& group) const {
  const size_t repeats = CountRepeats(timeline_->times, group);
  if (timeline_->kind == Kind::kDates) return 10 * repeats <= group.rows.size();
  Grouping sorted = group;
  std::ranges::sort(sorted.rows, {}, [&](uint32_t row) { return timeline_->times[row]; });
  return Steps(timeline_->times, sorted).is_even();
}

void Recordings::CutWhereItFalls(const std::vector<double>& values) {
  std::set<size_t> ends(recordings_.ends.begin(), recordings_.ends.end());
  for (size_t i = 1; i < recordings_.rows.size(); ++i) {
    if (values[recordings_.rows[i]] < values[recordings_.rows[i - 1]]) ends.insert(i);
  }
  recordings_.ends.assign(ends.begin(), ends.end());
}

void Recordings::MeasurePace(Notes& notes) {
  std::vector<double> steps;
  steps.reserve(recordings_.rows.size());
  for (size_t i = 0; i < recordings_.size(); ++i) {
    const std::span<const uint32_t> rows = recordings_[i];
    for (size_t j = 1; j < rows.size(); ++j) {
      const double step = timeline_->times[rows[j]] - timeline_->times[rows[j - 1]];
      if (step >= 0) steps.push_back(step);
    }
  }
  const Pace pace(steps);
  if (timeline_->kind != Kind::kCounter) pace_ = pace;
  const std::string& name = timeline_->columns.back()->name;
  const auto is_odd = [&](double step) { return std::abs(step - pace.usual()) > pace.usual() / 2; };
  // Rounding makes some times equal, but not a third of them.
  if (const auto repeats = std::ranges::count(steps, 0); 3 * repeats > std::ssize(steps)) {
    AddWarning(name,
               absl::StrCat("stands still in ", repeats,
                            " rows, and each row counts as one step; if another column names "
                            "several series, give it to --split"),
               notes);
  } else {
    has_uneven_steps_ = pace.usual() > 0 && std::ranges::any_of(steps, is_odd);
  }
}

absl::Status Recordings::RequireStep(double step) const {
  if (pace_.Fits(step)) return absl::OkStatus();
  const bool is_date = timeline_->kind != Kind::kNumbers;
  // A memory of version 1 has the step of 20240131, or of a month's number, as a plain number.
  const TimeStyle style = timeline_->styles.back();
  if (step <= 100 && style != TimeStyle::kNumber && style != TimeStyle::kDate &&
      style != TimeStyle::kTimeOfDay && pace_.usual() > 100) {
    return absl::OkStatus();
  }
  const std::string name = QuotedCell(timeline_->columns.back()->name);
  return Invalid("column ", name, " steps by ", pace_.usual(), is_date ? " seconds" : "",
                 ", but the memory's rows step by ", step, "; resample the rows, or pass --ignore ",
                 name, " if only the unit differs");
}

std::vector<bool> Recordings::Latest() const {
  std::vector<bool> latest(recordings_.size());
  std::set<std::vector<double>> seen;
  for (size_t i = recordings_.size(); i-- > 0;) {
    std::vector<double> key;
    for (const KeyColumn* column : series_) key.push_back(column->values[recordings_[i].front()]);
    latest[i] = seen.insert(std::move(key)).second;
  }
  return latest;
}

Calendar Recordings::CalendarOf(size_t recording, uint32_t skipped_days) const {
  if (!timeline_) return {};
  const std::vector<double> times =
      LastOf(recordings_[recording], [&](uint32_t row) { return timeline_->LocalTime(row); });
  return timeline_->kind == Kind::kDates ? Calendar::OfDates(times, skipped_days)
                                         : Calendar::OfNumbers(times);
}

std::vector<Recordings::Gap> Recordings::GapsOf(size_t recording, uint32_t skipped_days) const {
  // A counter may number the rows of some larger table.
  if (!has_uneven_steps_ || timeline_->kind == Kind::kCounter) return {};
  const Calendar calendar = CalendarOf(recording, skipped_days);
  const std::span<const uint32_t> rows = recordings_[recording];
  const auto time = [&](size_t i) {
    return calendar.is_local() ? timeline_->LocalTime(rows[i]) : timeline_->times[rows[i]];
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

Clock Recordings::ClockOf(size_t recording, uint32_t skipped_days) const {
  Clock clock;
  if (!timeline_) return clock;
  const std::span<const uint32_t> rows = recordings_[recording];
  std::vector<Clock::Field> fields;
  for (size_t i = 0; i < timeline_->columns.size(); ++i) {
    fields.push_back({timeline_->columns[i]->name, timeline_->styles[i]});
  }
  std::optional<int> zone;
  if (!timeline_->zones.empty()) zone = 60 * timeline_->zones[rows.back()];
  clock.Add(CalendarOf(recording, skipped_days), zone, std::move(fields));
  for (const KeyColumn* column : other_clocks_) {
    // Beside a date, an hour or a month would run past its last.
    if (timeline_->kind == Kind::kDates && IsClockName(column->name)) continue;
    const std::vector<double> values = LastOf(rows, [&](uint32_t r) { return column->values[r]; });
    if (!std::ranges::is_sorted(values)) continue;
    clock.Add(Calendar::OfNumbers(values), std::nullopt, {{column->name, TimeStyle::kNumber}});
  }
  return clock;
}

}  // namespace sdm::rows
