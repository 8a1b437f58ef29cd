#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/table_memory.h"
#include "internal/table.pb.h"
#include "server/rows/survey.h"
#include "server/rows/table_schema.h"

namespace sdm::rows {

// Turns batches of cells into the typed rows of one table memory. Call Survey for each batch, then
// Settle, and then Read for each batch. Not thread-safe.
class TableReader {
 public:
  // `first` names the columns. The memory need not have those of `kept`.
  static absl::StatusOr<TableReader> Begin(TableSchema schema, const Columns& first,
                                           v1::RowFormat format, v1::SurveyPurpose purpose,
                                           const Strings& kept = {});

  // Does nothing if the format is from an earlier survey.
  absl::Status Survey(const Columns& batch);
  absl::Status Settle();
  // Rows to learn that have no label are left out. The result has the config if they add to it.
  absl::StatusOr<stored::TableRows> Read(const Columns& batch);
  absl::Status Check(const Columns& batch) { return Read(batch).status(); }

  // Warns of names that `memory` will take for one, and of a label that changes its type.
  void AddWarnings(const stored::TableRows& rows, const table::TableMemory& memory);

  const v1::RowFormat& format() const { return format_; }
  // The memory's, with what the rows add to it.
  const v1::TableConfig& config() const { return schema_.config; }
  // As they will be once the rows that were read are learned.
  const table::Labels& labels() const { return *schema_.labels; }
  uint64_t rows() const { return rows_; }
  uint64_t labelled_rows() const { return labelled_rows_; }
  const std::vector<int>& kept() const { return kept_; }
  Notes& notes() { return notes_; }

 private:
  static constexpr int kUnused = -1;

  TableReader(TableSchema schema, v1::RowFormat format, v1::SurveyPurpose purpose);

  int label() const { return schema_.label(); }
  bool is_to_predict() const { return purpose_ == v1::SURVEY_PURPOSE_PREDICT; }
  bool is_by_key() const { return purpose_ == v1::SURVEY_PURPOSE_LABEL; }
  bool needs_label() const { return purpose_ == v1::SURVEY_PURPOSE_UNSPECIFIED || is_by_key(); }
  absl::Status FindKey(const Header& header);
  void AddColumns(const Header& header);
  absl::Status MatchColumns(const Header& header);
  absl::Status CheckNoneIsAbsent() const;
  absl::Status InferTypes();
  absl::Status ReadLabels(const v1::TableColumn& cells, const v1::ColumnSpec& spec,
                          std::vector<bool>& is_kept, stored::TableCells& out);
  absl::Status ReadKeys(const v1::TableColumn& cells, const std::vector<bool>& is_kept,
                        stored::TableRows& out) const;

  TableSchema schema_;
  v1::RowFormat format_;
  v1::SurveyPurpose purpose_;
  bool is_surveyed_;
  // For each column of the rows: the memory's column, label() or kUnused.
  std::vector<int> targets_;
  std::vector<int> kept_;
  std::optional<int> key_;  // Among the rows' columns.
  rows::Survey survey_;
  std::string first_config_;  // Serialized, to tell whether the rows add to it.
  bool amends_config_ = false;
  uint64_t rows_ = 0;
  uint64_t labelled_rows_ = 0;
  Notes notes_;
};

}  // namespace sdm::rows
