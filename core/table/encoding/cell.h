#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/table/types/batch.h"
#include "core/table/types/config.h"

// Reads single cells of a batch.
namespace sdm::table {

// A cell as its column's type reads it: text for a category or a boolean, else a number.
struct Cell {
  double number = std::numeric_limits<double>::quiet_NaN();
  std::string text;

  bool missing() const { return std::isnan(number) && text.empty(); }
};

// Whether the cell has no value in a column of this type. Words such as "NA" have one only in a
// kCategory column, so they never decide a type.
bool IsMissing(const BatchColumn& column, size_t row, ColumnType type);

// The type that a cell which is not missing gives to a kAuto column.
ColumnType InferType(const BatchColumn& column, size_t row);

// The cell's value if it is a number, or text that spells one.
std::optional<double> AsNumber(const BatchColumn& column, size_t row);

absl::StatusOr<Cell> ReadCell(const BatchColumn& column, size_t row, ColumnType type);

// Equal for two spellings of one category or class, such as "Rain" and "rain", or "1.0" and "1".
std::string CategoryKey(absl::string_view text, bool match_case);

// An error that names the cell, its value and `problem`.
absl::Status CellError(const BatchColumn& column, size_t row, absl::string_view problem);

}  // namespace sdm::table
