#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "sdm/v1/sequence_service.pb.h"
#include "server/rows/columns.h"
#include "server/rows/timeline.h"

namespace sdm::rows {

// A table's rows as recordings, each in order of time. It views the columns.
class Recordings {
 public:
  // Finds the time and the series among `columns`. `split` names series, whatever it looks like.
  static absl::StatusOr<Recordings> Find(Keys columns, Keys split, size_t rows, Notes& notes);

  const Grouping& grouping() const { return recordings_; }
  // The columns of time and of series.
  v1::ColumnRoles Roles() const;
  // Further columns that run as time does.
  const Keys& other_clocks() const { return other_clocks_; }

  // Fails if the rows clearly have another step than the memory's, which is 0 if it is not known.
  absl::Status RequireStep(double step) const;
  // Gives a new memory the rows' step, and the days of the week that they skip.
  void SetPace(v1::SequenceConfig& config) const;
  // Lists the recordings in `out`, which has the memory's config, and adds notes about them.
  absl::Status Describe(bool with_clocks, v1::SurveySequenceResponse& out) const;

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

// The same for the next rows of a live stream, which keep their order. `out` has the roles from the
// rows before, and `keys` are their columns of time and then of series.
absl::Status DescribeLiveRows(const Keys& keys, size_t rows, v1::SurveySequenceResponse& out);

}  // namespace sdm::rows
