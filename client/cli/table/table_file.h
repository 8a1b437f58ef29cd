#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/csv/table_reader.h"
#include "sdm/table_memory.h"

// Reads a file as the rows of one table memory.
namespace sdm::cli {

// How the file must spell a column of this type. Nothing if the file may decide.
std::optional<CellType> CellTypeFor(v1::ColumnType type);

// Makes the reader hold each of the memory's columns to its type, and opens the file.
absl::StatusOr<TableReader> OpenTableFile(const std::string& path, const v1::TableConfig& config,
                                          TableOptions options);

// If there is no such column, the error lists those there are.
absl::StatusOr<size_t> RequireColumn(const TableReader& reader, const std::string& name);

// Whether a column is the row numbers that pandas and R save without a name.
bool IsSavedIndex(const TableReader& reader, size_t column);

// Gathers a file's rows into batches.
class RowBatcher {
 public:
  // `reader` must outlive the batcher.
  explicit RowBatcher(const TableReader& reader) : reader_(reader) {}

  // Sends each of the memory's columns that is not ignored. Unless `allow_absent`, the file must
  // have them all.
  absl::Status SendColumns(const v1::TableConfig& config, bool allow_absent);
  void SendLabel(const std::string& name, size_t column);
  // The file's columns that the memory does not have, but for a saved index.
  std::vector<std::string> UnknownColumns(const v1::TableConfig& config) const;

  void Add(const Row& row);
  bool empty() const { return row_count_ == 0; }
  bool full() const;
  const client::TableRows& rows() const { return rows_; }
  void Clear();

 private:
  enum class Form { kNumber, kText, kBoolean, kDateText };
  struct Source {
    size_t column;
    Form form;
  };

  void Send(const std::string& name, Source source);

  const TableReader& reader_;
  std::vector<Source> sources_;  // One for each of `rows_`.
  client::TableRows rows_;
  size_t row_count_ = 0;
  size_t bytes_ = 0;
};

}  // namespace sdm::cli
