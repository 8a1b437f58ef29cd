#include "server/rows/recordings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/defaults.h"
#include "common/status_macros.h"
#include "server/rows/dates.h"

namespace sdm::rows {
namespace {

using Kind = Timeline::Kind;

Keys Without(Keys columns, const Keys& taken) {
  std::erase_if(columns, [&](const KeyColumn* c) { return std::ranges::count(taken, c) > 0; });
  return columns;
}

std::vector<double> CellsOf(const Keys& keys, size_t row) {
  std::vector<double> cells(keys.size());
  std::ranges::transform(keys, cells.begin(),
                         [&](const KeyColumn* key) { return key->values[row]; });
  return cells;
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

// See Recording.runs in sequence_service.proto.
void AddRun(int64_t first, int64_t count, int64_t step, v1::Recording& out) {
  for (const int64_t number : {first, count, step}) out.add_runs(number);
  out.set_rows(out.rows() + count);
}

void AddRuns(std::span<const uint32_t> rows, v1::Recording& out) {
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    const auto step_to = [&](size_t i) { return int64_t{rows[i]} - rows[i - 1]; };
    const int64_t step = first + 1 < rows.size() ? step_to(first + 1) : 1;
    for (end = first + 1; end < rows.size() && step_to(end) == step;) ++end;
    AddRun(rows[first], end - first, step, out);
  }
}

void DescribeRows(std::span<const uint32_t> rows, std::span<const Timeline::Gap> gaps,
                  v1::Recording& out) {
  out.set_named_row(std::ranges::min(rows));
  size_t done = 0;
  for (const Timeline::Gap& gap : gaps) {
    AddRuns(rows.subspan(done, gap.before - done), out);
    AddRun(-1, gap.rows, 0, out);
    done = gap.before;
  }
  AddRuns(rows.subspan(done), out);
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
        SplitRepeatedTimes(timeline.times, Without(columns, timeline.columns), series);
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
    std::ranges::copy_if(Differences(ValuesAt(timeline_->times, recordings_[i])),
                         std::back_inserter(steps), [](double step) { return step >= 0; });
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

v1::ColumnRoles Recordings::Roles() const {
  v1::ColumnRoles roles;
  for (const KeyColumn* key : timeline_ ? timeline_->columns : Keys()) roles.add_time(key->index);
  for (const KeyColumn* key : series_) roles.add_series(key->index);
  roles.set_interleaved(is_interleaved_);
  return roles;
}

void Recordings::SetPace(v1::SequenceConfig& config) const {
  const std::span<const uint32_t> last = recordings_[recordings_.size() - 1];
  config.set_skipped_days(timeline_ ? timeline_->CalendarOf(last, 0).skipped_days() : 0);
  if (config.time_step() == 0 && pace_.is_regular()) config.set_time_step(pace_.usual());
}

absl::Status Recordings::Describe(bool with_clocks, v1::SurveySequenceResponse& out) const {
  const uint32_t skipped_days = out.config().skipped_days();
  std::map<std::vector<double>, size_t> latest;  // By the cells that name a series.
  for (size_t i = 0; i < recordings_.size(); ++i)
    latest[CellsOf(series_, recordings_[i].front())] = i;
  size_t bytes = out.ByteSizeLong();
  uint64_t absent = 0;
  for (size_t i = 0; i < recordings_.size(); ++i) {
    const std::span<const uint32_t> rows = recordings_[i];
    v1::Recording& recording = *out.add_recordings();
    DescribeRows(
        rows,
        has_uneven_steps_ ? timeline_->GapsOf(rows, skipped_days) : std::vector<Timeline::Gap>(),
        recording);
    absent += recording.rows() - rows.size();
    recording.set_latest(latest[CellsOf(series_, rows.front())] == i);
    if (with_clocks && recording.latest() && timeline_) {
      recording.set_clock(timeline_->ClockOf(rows, skipped_days, other_clocks_).Save());
    }
    bytes += recording.ByteSizeLong() + sizeof(uint32_t);
    if (bytes > kMaxMessageBytes) {
      return Invalid(
          "the rows are in too many pieces to put in order; sort them by series and time, or "
          "divide them");
    }
  }
  Notes& notes = *out.mutable_notes();
  if (has_uneven_steps_) {
    AddNote(timeline_->columns.back()->name,
            absent > 0 ? absl::StrCat("skips ", absent, " row(s), which are bridged")
                       : "has uneven steps, but each row counts as one step",
            notes);
  }
  if (recordings_.size() > 1) {
    AddNote("",
            absl::StrCat("row ", out.recordings(1).named_row(), ": here begins the second of ",
                         recordings_.size(), " recordings"),
            notes);
  }
  return absl::OkStatus();
}

// A recording ends where its series changes or its time falls back, unless series run side by side.
absl::Status DescribeLiveRows(const Keys& keys, size_t rows, v1::SurveySequenceResponse& out) {
  v1::ColumnRoles& roles = *out.mutable_roles();
  const int times = roles.time_size();
  const auto follows = [&](const std::vector<double>& before, size_t row) {
    const std::vector<double> cells = CellsOf(keys, row);
    return before.empty() ||
           (std::equal(cells.begin() + times, cells.end(), before.begin() + times) &&
            cells >= before);
  };
  Grouping grouping =
      GroupByValue(roles.interleaved() ? Keys(keys.begin() + times, keys.end()) : Keys(), rows);
  for (size_t row = 1; row < rows && !roles.interleaved(); ++row) {
    if (!follows(CellsOf(keys, row - 1), row)) grouping.ends.insert(grouping.ends.end() - 1, row);
  }
  if (rows > 2 && grouping.size() == rows && roles.series().empty()) {
    return Invalid("a live recording must come oldest first");
  }
  for (size_t i = 0; i < grouping.size(); ++i) DescribeRows(grouping[i], {}, *out.add_recordings());
  out.set_continues(follows({roles.last_row().begin(), roles.last_row().end()}, 0));
  const std::vector<double> last = CellsOf(keys, rows - 1);
  roles.mutable_last_row()->Assign(last.begin(), last.end());
  return absl::OkStatus();
}

}  // namespace sdm::rows
