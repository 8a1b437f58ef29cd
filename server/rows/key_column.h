#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

// The columns that put a sequence's rows in order, and what their names and their steps say.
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
// Such as "trial" or "track_no".
bool IsRecordingName(absl::string_view name);
// Such as "store" or "unique_id". A column of numbers that is called "sensor" may be its readings.
bool IsSeriesName(absl::string_view name, bool is_text);

}  // namespace sdm::rows
