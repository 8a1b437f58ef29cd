#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// The columns that put a sequence's rows in order: what their names and their steps say, and which
// of them tell its series apart.
namespace sdm::rows {

// A column that may be time or name a series. Unlike a coordinate, it is held whole.
struct KeyColumn {
  enum class Kind { kNumber, kText, kDate, kDateDigits, kTimeOfDay, kMonthName };

  int index;
  std::string name;
  bool is_named;
  Kind kind;
  bool is_whole;
  // A text is its hash, and a date is seconds since 1970 UTC. A gap takes the value before it, as
  // under a merged cell.
  std::vector<double> values;
  std::vector<int16_t> zones;  // Each row's minutes ahead of UTC. None if no cell says.
};

using Keys = std::vector<const KeyColumn*>;

// Rows in groups.
struct Grouping {
  std::vector<uint32_t> rows;
  std::vector<size_t> ends;

  size_t size() const { return ends.size(); }
  size_t start(size_t group) const { return group == 0 ? 0 : ends[group - 1]; }
  std::span<const uint32_t> operator[](size_t group) const {
    return std::span(rows).subspan(start(group), ends[group] - start(group));
  }
};

// One group for each set of values in `keys`, in order of arrival.
Grouping GroupByValue(const Keys& keys, size_t rows);
// A new group wherever a value changes.
Grouping GroupByRun(const Keys& keys, size_t rows);

std::vector<double> ValuesAt(std::span<const double> values, std::span<const uint32_t> rows);
// How many of the times are equal to an earlier one.
size_t CountRepeats(std::vector<double> times);
// The same, where only an earlier one in the row's group counts.
size_t CountRepeats(std::span<const double> times, const Grouping& grouping);

// How a column moves from row to row.
class Steps {
 public:
  Steps() = default;
  // Steps from one group to the next do not count.
  Steps(std::span<const double> values, const Grouping& grouping);

  void Add(double value);

  // Perhaps with restarts.
  bool RunsForward() const {
    return falls_ == restarts_ && rises_ >= 3 * falls_ && 2 * rises_ > total_;
  }
  bool RunsBackward() const { return falls_ == total_ && total_ > 0; }
  bool HasLongRuns() const { return 4 * (rises_ + falls_) < total_; }
  bool is_even() const { return even_ && total_ > 1; }
  uint64_t rises() const { return rises_; }
  uint64_t falls() const { return falls_; }
  uint64_t total() const { return total_; }

 private:
  uint64_t rises_ = 0;
  uint64_t falls_ = 0;
  uint64_t restarts_ = 0;
  uint64_t total_ = 0;
  bool even_ = true;
  double first_step_ = 0;
  uint64_t in_group_ = 0;
  double last_ = 0;
  double before_last_ = 0;
};

// As "time" is of "Time (s)" and "frame" of "frame_no".
std::string FirstWord(absl::string_view name);
// Such as "t" or "elapsed".
bool IsClockName(absl::string_view name);
// Such as "frame" or "index".
bool IsCounterName(absl::string_view name);
// Whether a column of this name is worth holding, since it may be time or name a series.
bool IsKeyName(absl::string_view name);

// The columns whose names and runs show that they name series.
Keys FindNamedSeries(const Keys& columns, size_t rows);
// Adds to `series` the fewest of `columns` that leave hardly a series with a time twice. Returns
// how many rows still repeat a time; if that is many, it has added none.
size_t SplitRepeatedTimes(std::span<const double> times, const Keys& columns, Keys& series);

}  // namespace sdm::rows
