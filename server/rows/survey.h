#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/rows/columns.h"
#include "server/rows/dates.h"
#include "server/rows/numbers.h"

// Decides each column's type and spelling from all of its cells, in constant memory.
namespace sdm::rows {

// What the cells of one column look like.
class ColumnSurvey {
 public:
  // Each counts a cell that is not missing.
  void Add(absl::string_view text);
  void Add(double number);

  // The type that most cells have, or none if there are none. Reading then reports the others as
  // errors. Only the column's name tells the date 20240131 from a number.
  v1::ColumnType Type(absl::string_view name) const;

  bool has_words() const { return words_ + word_units_ > 0; }
  bool has_numbers() const { return numbers_ > 0; }
  bool has_dates() const { return dates_ > 0; }
  bool is_whole() const { return numbers_ > 0 && whole_; }
  // Whether all cells are like 20240131.
  bool has_date_digits() const { return numbers_ > 0 && all_date_digits_ && words_ + dates_ == 0; }
  // Whether all cells are digits, three or more and equally many, and some begin with a zero.
  bool has_padded_codes() const { return equally_long_ && leading_zero_ && is_all_digits(); }
  // Whether all cells are digits, and more of them than a double tells apart.
  bool has_long_ids() const { return (all_long_ || any_too_long_) && is_all_digits(); }
  // Whether there are three words, which differ in nothing but letter case, as AA, Aa and aa do.
  bool differs_by_case_alone() const { return one_word_ && different_words_.size() > 2; }

  // Whether the words are phrases that keep changing, and not the names of some categories.
  bool is_free_text() const;

 private:
  friend class Survey;

  // Hashes of the first few different cells.
  using Few = absl::InlinedVector<size_t, 4>;

  bool is_all_digits() const { return numbers_ > 0 && digits_ && !has_words() && !has_dates(); }
  void AddWord(absl::string_view text);
  void AddNumber(absl::string_view text, const NumberReadings& number);
  void AddDate(absl::string_view text, const DateReadings& readings);
  void CountNumber(double number, absl::string_view unit);
  // The spelling that more cells need than any other.
  v1::DecimalMark NeededDecimalMark() const;
  v1::DateOrder NeededDateOrder() const;

  bool skipped_ = false;
  uint64_t numbers_ = 0;
  uint64_t dates_ = 0;
  uint64_t words_ = 0;
  uint64_t booleans_ = 0;  // Among the words.
  Few different_values_;
  Few different_words_;
  Few different_codes_;  // Such as "PC 17599".
  size_t first_word_ = 0;
  bool one_word_ = true;
  // Of the first cells with words.
  absl::flat_hash_set<size_t> different_phrases_;
  double phrase_words_ = 0;

  uint64_t need_point_ = 0;
  uint64_t need_comma_ = 0;
  bool ambiguous_comma_ = false;  // As in 1,234.
  std::string unit_;
  bool units_differ_ = false;
  uint64_t word_units_ = 0;  // Among the numbers.

  // Of the numbers.
  bool whole_ = true;
  bool digits_ = true;
  size_t first_length_ = 0;
  bool equally_long_ = true;
  bool leading_zero_ = false;
  bool all_long_ = true;
  bool any_too_long_ = false;
  bool all_date_digits_ = true;
  bool all_date_numbers_ = true;

  std::array<uint64_t, 3> misfits_{};  // The dates that each order cannot read.
  char date_separator_ = 0;            // Of the ambiguous dates.
};

// How a memory's earlier rows were spelled.
struct Spellings {
  bool decimal_comma = false;
  v1::DateOrder date_order = v1::DATE_ORDER_UNSPECIFIED;

  // Those that rows of a surveyed format show.
  static Spellings Of(const v1::RowFormat& format);
};

// The surveys of all columns.
class Survey {
 public:
  // The cells of a column that is `skipped` get no look.
  void AddColumn(bool skipped) { columns_.emplace_back().skipped_ = skipped; }
  absl::Status Add(const Columns& batch, const v1::RowFormat& format);

  uint64_t rows() const { return rows_; }
  const ColumnSurvey& column(int index) const { return columns_[index]; }

  // Sets the unit, decimal mark and date order of columns that have their types. A column that does
  // not show its own spelling takes the one on which the others agree, or else the memory's.
  // `learned` says of each column whether the memory has had its numbers, and so knows their unit.
  void SettleSpellings(const Spellings& spellings, absl::FunctionRef<bool(int)> learned,
                       v1::RowFormat& format) const;

 private:
  std::vector<ColumnSurvey> columns_;
  uint64_t rows_ = 0;
};

}  // namespace sdm::rows
