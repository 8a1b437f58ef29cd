#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "sdm/v1/rows.pb.h"
#include "server/rows/dates.h"

// What a single cell means.
namespace sdm::rows {

// Sums of squares must stay finite.
inline constexpr double kMaxMagnitude = 1e100;
// The longest unit of measure, such as "kg", that a memory keeps for a column.
inline constexpr size_t kMaxUnitBytes = 32;

// What files have in a cell that is missing. In these exact spellings: Na, Nan and Nat are names.
inline constexpr auto kWordsForMissing = std::to_array<absl::string_view>(
    {"?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"});

// Trims `text` and composes its accents, so that a word typed on macOS equals the same word from
// elsewhere. The result views `text` or `buffer`. The functions below take such text.
absl::string_view Clean(absl::string_view text, std::string& buffer);

// Whether the cell is empty, a word such as "?" or "NA", or one of the user's own.
bool IsMissing(absl::string_view text, const v1::RowFormat& format);
// Whether it is missing among numbers, dates or booleans, as "-" and "none" are. Among text these
// are values.
bool IsPlaceholder(absl::string_view text);
v1::CellKind KindOf(absl::string_view text, const v1::RowFormat& format);

// Tells the numbers that stand for a missing cell: NaN, and the user's own, such as -999.
class MissingNumbers {
 public:
  explicit MissingNumbers(const v1::RowFormat& format);
  bool Has(double number) const {
    return std::isnan(number) || absl::c_linear_search(codes_, number);
  }

 private:
  std::vector<double> codes_;
};

// Equal for two spellings of one category or class, such as "1.0" and "1", and in the second also
// "Rain" and "rain". Saved memories depend on these.
std::string KeyWithCase(absl::string_view name);
std::string KeyWithoutCase(absl::string_view name);

// Clients know a message about one row by this form, and turn the row into a line of their file.
std::string CellMessage(uint64_t row, absl::string_view column, absl::string_view cell,
                        absl::string_view problem);

// Reads one column of a batch. Errors name the row, the column and the cell, and say what to do.
class CellReader {
 public:
  // All three messages must outlive the reader. `first_row` rows came before this batch.
  // `other_advice` is offered for a cell that is not of the column's type, with {} for the column.
  CellReader(const v1::TableColumn& cells, const v1::ColumnSpec& spec, const v1::RowFormat& format,
             uint64_t first_row, absl::string_view other_advice = "");

  // NaN if the cell is missing, 0 or 1 for a boolean, and seconds since 1970 UTC for a date.
  absl::StatusOr<double> Number(int row);
  // The cell as a category, or nothing if it is missing. Valid until the next call.
  absl::string_view Name(int row);

  // How the last date was written.
  const DateReadings& last_date() const { return last_date_; }

  // `problem` follows the cell's text.
  absl::Status Error(int row, absl::string_view problem) const;

 private:
  absl::StatusOr<double> FromNumber(int row, double number) const;
  absl::StatusOr<double> ParseNumber(int row, absl::string_view text) const;
  absl::StatusOr<double> ParseDate(int row, absl::string_view text);
  absl::Status CheckUnit(int row, absl::string_view unit) const;
  absl::Status NotA(int row, absl::string_view type) const;
  std::string Text(int row) const;

  const v1::TableColumn& cells_;
  const v1::ColumnSpec& spec_;
  const v1::RowFormat& format_;
  const uint64_t first_row_;
  const absl::string_view other_advice_;
  const MissingNumbers missing_numbers_;
  const bool is_plain_;  // Whether a text such as "-12.5" can only mean that number.
  std::string buffer_;
  DateReadings last_date_;
};

}  // namespace sdm::rows
