#pragma once

#include <map>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "sdm/v1/sequence_service.pb.h"
#include "server/rows/columns.h"
#include "server/rows/key_column.h"
#include "server/rows/survey.h"

namespace sdm::rows {

class CellReader;
class Recordings;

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
  struct Seen {
    Steps steps;
    double period = 0;  // Of a cyclic column.
    uint64_t missing = 0;
    std::map<uint64_t, std::string> wild;  // Notes on its first wild cells, by row.
  };

  SequenceReader(Header header, const v1::SurveySequenceRequest& first);

  bool is_live() const { return live_roles_.has_value(); }
  v1::RowFormat& format() { return *response_.mutable_format(); }
  absl::Status Declare(const v1::SurveySequenceRequest& first);
  void InferType(int column);
  void Keep(int column);
  absl::Status ReadColumn(const v1::TableColumn& cells, int column, int count, KeyColumn* key);
  void FindWild(std::vector<double> values, const CellReader& reader, Seen& seen) const;
  void NoteFlaws(const Grouping& recordings);
  absl::Status ChooseCoordinates(const Recordings& recordings);
  absl::Status Describe(const Recordings& recordings);
  absl::Status FollowLive();

  Header header_;
  bool is_new_ = true;
  v1::SurveyPurpose purpose_;
  int index_columns_;
  std::optional<v1::ColumnRoles> live_roles_;
  // Filled as the rows go by. Its config begins as the memory's, or as what is wanted of a new one.
  v1::SurveySequenceResponse response_;
  std::vector<int> coordinates_;  // Those that were named.
  std::vector<int> split_;
  rows::Survey survey_;
  std::vector<Seen> seen_;
  std::vector<KeyColumn> keys_;
  uint64_t rows_ = 0;
};

// Checks the settings that say how a memory's rows are read.
absl::Status CheckHabits(const v1::SequenceConfig& config);

// The coordinates of a batch, row by row.
absl::Status ParseCoordinates(const v1::ParseSequenceRequest& request,
                              v1::ParseSequenceResponse& response);

}  // namespace sdm::rows
