#include "client/cli/csv/survey.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/cli/csv/cells.h"

namespace sdm::cli {
namespace {

// A column with more different numbers than this measures something; one with fewer may be
// categories, such as 2, 3, 4 and "5more".
constexpr size_t kFewValues = 12;
// So few different words, however often they occur, stand for a lack of measurement.
constexpr size_t kFewWords = 3;
// Among few values a word is a category, not a slip, from this many cells and 1 in 10 on.
constexpr uint64_t kLeastWordsOfCategories = 5;

void Remember(absl::string_view text, size_t few, std::set<size_t>& hashes) {
  if (hashes.size() > few) return;
  hashes.insert(std::hash<std::string_view>()({text.data(), text.size()}));
}

bool NamesADate(absl::string_view name) {
  const std::vector<absl::string_view> words = absl::StrSplit(name, absl::ByAnyChar(" _-."));
  return std::ranges::any_of(words, [](auto word) { return absl::EqualsIgnoreCase(word, "date"); });
}

template <typename Spelling>
std::optional<Spelling> Only(const std::set<std::optional<Spelling>>& spellings) {
  const size_t known = spellings.size() - spellings.count(std::nullopt);
  return known == 1 ? *spellings.rbegin() : std::nullopt;
}

}  // namespace

void ColumnSurvey::Add(absl::string_view text) {
  if (const NumberReadings number = ReadNumber(text); number.any()) {
    AddNumber(text, number);
  } else if (const DateReadings readings = ReadDate(text); HasReading(readings)) {
    AddDate(text, readings);
  } else if (!IsPlaceholder(text)) {
    ++words_;
    booleans_ += absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false");
    Remember(text, kFewWords, different_words_);
  }
}

void ColumnSurvey::AddNumber(absl::string_view text, const NumberReadings& number) {
  constexpr size_t kShortestCode = 3;
  if (numbers_++ == 0) {
    unit_ = std::string(number.unit);
    first_length_ = text.size();
  }
  all_like_codes_ = all_like_codes_ && text.size() == first_length_ &&
                    text.size() >= kShortestCode &&
                    text.find_first_not_of("0123456789") == absl::string_view::npos;
  leading_zero_ = leading_zero_ || text[0] == '0';
  units_differ_ = units_differ_ || number.unit != unit_;
  numbers_may_be_dates_ = numbers_may_be_dates_ && ReadDateNumber(text);
  need_point_ += !number.with_comma;
  need_comma_ += !number.with_point;
  ambiguous_comma_ = ambiguous_comma_ || (number.ambiguous() && absl::StrContains(text, ','));
  if (number.has_word_unit()) {
    ++word_units_;
    Remember(text, kFewWords, different_words_);
  } else {
    Remember(text, kFewValues, different_values_);
  }
}

void ColumnSurvey::AddDate(absl::string_view text, const DateReadings& readings) {
  ++dates_;
  Remember(text, kFewValues, different_values_);
  for (size_t order = 0; order < readings.size(); ++order) misfits_[order] += !readings[order];
  const size_t separator = text.find_first_of("./-");
  if (separator != absl::string_view::npos && IsAmbiguous(readings)) {
    date_separator_ = text[separator];
  }
}

CellType ColumnSurvey::Type(absl::string_view name) const {
  // "3A" and "4B" are words; "3 kg" and "4 kg" are numbers.
  const uint64_t unit_words = units_differ_ ? word_units_ : 0;
  const uint64_t words = words_ + unit_words;
  const uint64_t values = numbers_ - unit_words + dates_;
  if (values == 0) {
    if (words == 0) return CellType::kMissing;
    return booleans_ == words ? CellType::kBoolean : CellType::kText;
  }
  const bool is_text =
      different_values_.size() > kFewValues
          ? words >= values && different_words_.size() > kFewWords
          : words >= values || (words >= kLeastWordsOfCategories && 10 * words >= words + values);
  if (is_text) return CellType::kText;
  const bool is_date = 2 * dates_ >= values || (numbers_may_be_dates_ && NamesADate(name));
  return is_date ? CellType::kDate : CellType::kNumber;
}

std::optional<DecimalMark> ColumnSurvey::NeededDecimalMark() const {
  if (need_point_ + need_comma_ == 0) return std::nullopt;
  return need_point_ >= need_comma_ ? DecimalMark::kPoint : DecimalMark::kComma;
}

std::optional<DateOrder> ColumnSurvey::NeededDateOrder() const {
  const auto [day_first, month_first, year_first] = misfits_;
  // A year of two digits comes first only between hyphens, unless nothing else fits.
  const uint64_t fewest = std::min(day_first, month_first);
  if (year_first < fewest) return DateOrder::kYearFirst;
  if (year_first == fewest && date_separator_ == '-') return std::nullopt;
  if (day_first != month_first) {
    return day_first < month_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  // Countries that write 01.02.2024 all put the day first.
  if (date_separator_ == '.') return DateOrder::kDayFirst;
  return std::nullopt;
}

void SettleSpellings(const std::vector<ColumnSurvey>& surveys, char delimiter,
                     const TableOptions& options, std::vector<Column>& columns) {
  std::set<std::optional<DecimalMark>> marks;
  std::set<std::optional<DateOrder>> orders;
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    if (column.type == CellType::kNumber) {
      column.unit = surveys[i].Unit();
      column.decimal_mark =
          options.decimal_mark ? options.decimal_mark : surveys[i].NeededDecimalMark();
      marks.insert(column.decimal_mark);
    } else if (column.type == CellType::kDate) {
      column.date_order = options.date_order ? options.date_order : surveys[i].NeededDateOrder();
      orders.insert(column.date_order);
    }
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    if (column.type == CellType::kNumber && !column.decimal_mark) {
      column.decimal_mark = Only(marks);
      if (!column.decimal_mark && options.usual_decimal_comma) {
        column.decimal_mark = DecimalMark::kComma;
      }
      // Semicolons come from the countries where 1.234 is a whole number.
      if (!column.decimal_mark && delimiter != ';' && !surveys[i].has_ambiguous_comma()) {
        column.decimal_mark = DecimalMark::kPoint;
      }
    } else if (column.type == CellType::kDate && !column.date_order) {
      const std::optional<DateOrder> order = Only(orders);
      if (order && surveys[i].allows(*order)) column.date_order = order;
    }
  }
}

}  // namespace sdm::cli
