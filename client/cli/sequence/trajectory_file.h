#pragma once

#include <string>
#include <vector>

#include "client/cli/sequence/column_roles.h"
#include "client/cli/sequence/pace.h"

namespace sdm::cli {

// A table file as recordings of coordinates. See docs/sequences.md.
class TrajectoryFile {
 public:
  struct Recording {
    uint64_t line;             // Of its first row.
    std::vector<double> rows;  // One value for each coordinate.
  };

  // Reads and checks all of the file or, with `options.follow`, what a pipe has brought so far.
  static absl::StatusOr<TrajectoryFile> Open(const std::string& path, TableOptions options,
                                             const ColumnChoice& choice);

  const std::string& name() const { return reader_.name(); }
  const std::vector<Column>& columns() const { return reader_.columns(); }
  const ColumnRoles& roles() const { return roles_; }
  std::vector<std::string> CoordinateNames() const;
  bool has_decimal_comma() const { return reader_.has_decimal_comma(); }
  bool live() const { return reader_.live(); }
  // Of the rows that Open read.
  const Pace& pace() const { return pace_; }
  // Fails if the rows clearly have another step than the memory's, which is 0 if it is not known.
  absl::Status RequireStep(double step) const;
  // All that the user should hear of.
  const std::vector<std::string>& notes() const { return roles_.notes; }

  // Never empty.
  const std::vector<Recording>& recordings() const { return recordings_; }
  // Fails unless `recording` has at least `rows` rows, which are what `purpose` takes.
  absl::Status RequireRows(const Recording& recording, size_t rows,
                           absl::string_view purpose) const;
  // The time column over the last recording. Empty if there is none.
  const std::vector<double>& last_times() const { return last_times_; }

  // Replaces the recordings with the next rows of a pipe that is followed. False at its end.
  absl::StatusOr<bool> ReadMore();
  // Whether the first of the recordings goes on from the rows that were read before.
  bool continues() const { return continues_; }

 private:
  TrajectoryFile(TableReader reader, ColumnRoles roles)
      : reader_(std::move(reader)), roles_(std::move(roles)) {}

  absl::Status Take(const Samples& samples);
  bool StartsRecording(const Samples& samples, size_t row);
  void MeasurePace(const Samples& samples);
  void NoteUnevenTime();

  TableReader reader_;
  ColumnRoles roles_;
  std::vector<Recording> recordings_;
  std::vector<double> last_times_;
  std::optional<double> last_recording_id_;
  Pace pace_;
  bool continues_ = true;
};

// The step that most rows take. 0 if there are fewer than two.
double UsualStep(const std::vector<double>& times);

}  // namespace sdm::cli
