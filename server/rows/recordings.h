#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rows/clock.h"
#include "server/rows/columns.h"
#include "server/rows/series.h"
#include "server/rows/timeline.h"

namespace sdm::rows {

// A table's rows as recordings, each in order of time. It views the columns.
class Recordings {
 public:
  // Finds the time and the series among `columns`. `split` names series, whatever it looks like.
  static absl::StatusOr<Recordings> Find(Keys columns, Keys split, size_t rows, Notes& notes);

  const Grouping& grouping() const { return recordings_; }
  const Keys& series() const { return series_; }
  bool is_interleaved() const { return is_interleaved_; }
  // The columns that together give a row's time, and others that run as time does.
  Keys time_columns() const { return timeline_ ? timeline_->columns : Keys(); }
  const Keys& other_clocks() const { return other_clocks_; }

  // Whether each recording is the last of its series.
  std::vector<bool> Latest() const;
  const Pace& pace() const { return pace_; }
  // Fails if the rows clearly have another step than the memory's, which is 0 if it is not known.
  absl::Status RequireStep(double step) const;
  // How time goes on after a recording. See Calendar for `skipped_days`.
  Calendar CalendarOf(size_t recording, uint32_t skipped_days) const;
  Clock ClockOf(size_t recording, uint32_t skipped_days) const;

  // Rows that a recording's calendar has, and the table lacks.
  struct Gap {
    size_t before;  // The place in the recording of the row that follows them.
    size_t rows;
  };
  // In order. Together they have no more rows than the recording.
  std::vector<Gap> GapsOf(size_t recording, uint32_t skipped_days) const;
  bool has_uneven_steps() const { return has_uneven_steps_; }

 private:
  absl::Status FindTimeline(const Keys& columns, size_t rows);
  // Puts each recording in order, or cuts it where its time begins again. True if rows have moved.
  bool Arrange(Notes& notes);
  bool IsOneRecording(const Grouping& group) const;
  void CutWhereItFalls(const std::vector<double>& values);
  void MeasurePace(Notes& notes);

  Keys series_;
  std::optional<Timeline> timeline_;
  Keys other_clocks_;
  bool is_interleaved_ = false;
  bool has_uneven_steps_ = false;
  Grouping recordings_;
  Pace pace_;
};

}  // namespace sdm::rows
