#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/table/encoding/labels.h"
#include "server/rows/columns.h"

// A table's settings. The server keeps them as a message, and the core gets what it learns by.
namespace sdm::rows {

// Checks all the settings.
absl::StatusOr<table::Config> ToCoreConfig(const v1::TableConfig& config);
inline table::ColumnType ToCoreType(v1::ColumnType type) {
  return static_cast<table::ColumnType>(type);
}

// The settings of a memory for rows with this header, under the label and the rule of `wanted`.
absl::StatusOr<v1::TableConfig> NewTableConfig(v1::TableConfig wanted, const Columns& first,
                                               v1::RowFormat format);

// Numbers the columns, and then the label.
ColumnNames NamesOf(const v1::TableConfig& config);

// Sets `categories_like_missing`.
void ListNamesLikeMissing(const table::Dictionary& names, v1::ColumnSpec& spec);

// For a flag that contradicts the memory. `what` is "the type of " or the like.
absl::Status DiffersError(absl::string_view what, const std::string& column);

// What reading rows needs of a table memory, and what they may add to it. It is a copy, so that a
// slow client holds no lock. The label counts as the last column.
struct TableSchema {
  int label() const { return config.columns_size(); }
  bool HasLearned(int column) const {
    return column == label() ? labels->rows() > 0 : learned[column];
  }

  // Joins what the user has declared in `spec` with what the memory knows of the column.
  absl::Status Complete(int column, v1::ColumnSpec& spec) const;

  // Each takes in how some rows are read, unless that contradicts the memory.
  absl::Status AmendColumn(int column, const v1::ColumnSpec& spec, bool may_change_type);
  absl::Status AmendLabel(const v1::ColumnSpec& spec);
  void AmendSettings(const v1::RowFormat& format);

  // As stored, and with each column's `categories_like_missing`.
  v1::TableConfig config;
  std::vector<bool> learned;            // Whether each column has had a value.
  std::optional<table::Labels> labels;  // Not needed to predict.
};

}  // namespace sdm::rows
