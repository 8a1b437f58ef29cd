#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/cli/csv/dates.h"
#include "client/cli/csv/numbers.h"
#include "client/cli/csv/table.h"

namespace sdm::cli {

// What the cells of one column look like, in constant memory.
class ColumnSurvey {
 public:
  // Counts a cell that is not missing.
  void Add(absl::string_view text);

  // The type that most cells have. Parsing then reports the others as errors. Only the column's
  // name tells the date 20240131 from a number.
  CellType Type(absl::string_view name) const;
  // Whether some cells are numbers or dates.
  bool has_values() const { return numbers_ + dates_ > 0; }

  // Whether all cells are digits, three or more and equally many, and some begin with a zero.
  bool has_codes() const { return all_like_codes_ && leading_zero_ && words_ + dates_ == 0; }

  // The unit that every number has.
  std::string Unit() const { return units_differ_ ? "" : unit_; }
  // The spelling that more cells need than any other.
  std::optional<DecimalMark> NeededDecimalMark() const;
  std::optional<DateOrder> NeededDateOrder() const;
  // Whether some cell, such as 1,234, has a comma that may mean either.
  bool has_ambiguous_comma() const { return ambiguous_comma_; }
  bool allows(DateOrder order) const { return misfits_[static_cast<size_t>(order)] == 0; }

 private:
  void AddNumber(absl::string_view text, const NumberReadings& number);
  void AddDate(absl::string_view text, const DateReadings& readings);

  uint64_t numbers_ = 0;
  uint64_t dates_ = 0;
  uint64_t words_ = 0;
  uint64_t booleans_ = 0;  // Among the words.
  // Hashes of the first few different cells.
  std::set<size_t> different_values_;
  std::set<size_t> different_words_;

  uint64_t need_point_ = 0;
  uint64_t need_comma_ = 0;
  bool ambiguous_comma_ = false;
  std::string unit_;
  bool units_differ_ = false;
  uint64_t word_units_ = 0;  // Among the numbers.

  size_t first_length_ = 0;
  bool all_like_codes_ = true;
  bool leading_zero_ = false;

  std::array<uint64_t, 3> misfits_{};  // Dates that each DateOrder cannot read.
  bool numbers_may_be_dates_ = true;
  char date_separator_ = 0;  // Of the ambiguous dates.
};

// Sets the unit, decimal mark and date order of columns that have their types. A column that does
// not show its own spelling takes the one on which the others agree, or else the usual one.
void SettleSpellings(const std::vector<ColumnSurvey>& surveys, char delimiter,
                     const TableOptions& options, std::vector<Column>& columns);

}  // namespace sdm::cli
