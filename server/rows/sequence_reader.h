#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "sdm/v1/sequence_service.pb.h"
#include "server/rows/columns.h"
#include "server/rows/recordings.h"
#include "server/rows/survey.h"

namespace sdm::rows {

// Finds the coordinates and the recordings in batches of cells. Call Survey for each batch, then
// Settle, then Check for each batch, and then Finish. Not thread-safe.
class SequenceReader {
 public:
  // `first` names the columns, and its cells are not looked at. `memory` is null for a new one.
  static absl::StatusOr<SequenceReader> Begin(const v1::SurveySequenceRequest& first,
                                              const v1::SequenceConfig* memory);

  absl::Status Survey(const Columns& batch);
  absl::Status Settle();
  // The most RAM that Check and Finish take.
  size_t Bytes() const;
  absl::Status Check(const Columns& batch);
  absl::StatusOr<v1::SurveySequenceResponse> Finish();

 private:
  // What is kept of every column while its role is open.
  struct ColumnStats {
    Steps steps;
    double period = 0;  // Of a cyclic column.
    uint64_t missing = 0;
    std::vector<double> recent;  // Its numbers from `first_recent_row_` on, to find wild ones in.
  };

  SequenceReader(Header header, const v1::SurveySequenceRequest& first);

  v1::RowFormat& format() { return *response_.mutable_format(); }
  Notes& notes() { return *response_.mutable_notes(); }
  absl::Status Declare(const v1::SurveySequenceRequest& first);
  void InferType(int column);
  void AddKey(int column);
  absl::Status ReadColumn(const v1::TableColumn& cells, int column, KeyColumn* key);
  absl::Status ChooseCoordinates(const Recordings& recordings);
  void ConfigureNewMemory(const Recordings& recordings);
  void NoteMissingAndWildCells(const Grouping& recordings);

  Header header_;
  bool is_new_ = true;
  bool is_live_;  // The rows follow others, whose survey has given the format and the roles.
  v1::SurveyPurpose purpose_;
  int index_columns_;
  // Filled as the rows go by. Its config begins as the memory's, or as what is wanted of a new one.
  v1::SurveySequenceResponse response_;
  std::vector<int> coordinates_;  // Those that were named.
  std::vector<int> split_;
  rows::Survey survey_;
  std::vector<ColumnStats> stats_;
  std::vector<KeyColumn> keys_;
  uint64_t first_recent_row_ = 0;
  uint64_t rows_ = 0;
};

// Checks the settings that say how a memory's rows are read.
absl::Status CheckReadingSettings(const v1::SequenceConfig& config);

// The coordinates of a batch, row by row.
absl::Status ParseCoordinates(const v1::ParseSequenceRequest& request,
                              v1::ParseSequenceResponse& response);

}  // namespace sdm::rows
