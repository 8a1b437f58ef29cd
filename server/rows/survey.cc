#include "server/rows/survey.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/status_macros.h"
#include "common/text_cells.h"
#include "server/rows/cells.h"
#include "server/rows/words.h"

namespace sdm::rows {
namespace {

// A column with more different numbers than this measures something; one with fewer may be
// categories, such as 2, 3, 4 and "5more".
constexpr size_t kFewValues = 12;
// So few different words, however often they occur, stand for a lack of measurement.
constexpr size_t kFewWords = 3;
// Among few values a word is a category, not a slip, from this many cells and 1 in 10 on.
constexpr uint64_t kLeastWordsOfCategories = 5;

// So many cells with words decide whether they are free text.
constexpr uint64_t kPhrases = 256;

// A double tells all whole numbers of fewer digits apart, and is written with at most one more.
constexpr size_t kLongDigits = 16;

size_t HashOf(absl::string_view text) {
  return std::hash<std::string_view>()({text.data(), text.size()});
}

void AddDistinct(size_t hash, size_t few, auto& hashes) {
  if (hashes.size() <= few && std::ranges::count(hashes, hash) == 0) hashes.push_back(hash);
}

bool HasWord(absl::string_view name, std::initializer_list<absl::string_view> wanted) {
  const std::string lower = absl::AsciiStrToLower(name);
  const std::vector<absl::string_view> words = absl::StrSplit(lower, absl::ByAnyChar(" _-."));
  return std::ranges::find_first_of(words, wanted) != words.end();
}

// The one spelling that the columns show, or none.
template <typename Spelling>
Spelling Only(const v1::RowFormat& format, Spelling (v1::ColumnSpec::*spelling)() const) {
  std::set<Spelling> shown;
  for (const v1::ColumnSpec& spec : format.columns()) shown.insert((spec.*spelling)());
  shown.erase(Spelling());
  return shown.size() == 1 ? *shown.begin() : Spelling();
}

bool IsNumeric(const v1::ColumnSpec& spec) {
  return spec.type() == v1::COLUMN_TYPE_NUMBER || spec.type() == v1::COLUMN_TYPE_CYCLIC;
}

}  // namespace

void ColumnSurvey::Add(absl::string_view text) {
  if (const NumberReadings number = ReadNumber(text); number.any()) {
    AddNumber(text, number);
  } else if (const DateReadings readings = ReadDate(text); readings.any()) {
    AddDate(text, readings);
  } else if (!IsPlaceholder(text)) {
    AddWord(text);
  }
}

void ColumnSurvey::Add(double number) {
  CountNumber(number, "");
  digits_ = digits_ && whole_ && number >= 0;
  equally_long_ = false;
  all_long_ = false;
}

void ColumnSurvey::AddWord(absl::string_view text) {
  if (one_word_) {
    const size_t word = HashOf(KeyWithoutCase(text));
    one_word_ = words_ == 0 || word == first_word_;
    first_word_ = word;
  }
  if (words_++ < kPhrases) {
    different_phrases_.insert(HashOf(text));
    phrase_words_ += CountWords(text);
  }
  booleans_ += absl::EqualsIgnoreCase(text, "true") || absl::EqualsIgnoreCase(text, "false");
  AddDistinct(HashOf(text), kFewWords, different_words_);
  if (std::ranges::any_of(text, absl::ascii_isdigit) &&
      std::ranges::any_of(text, absl::ascii_isalpha)) {
    AddDistinct(HashOf(text), kFewWords, different_codes_);
  }
}

bool ColumnSurvey::is_free_text() const {
  constexpr double kFewCells = 20;
  const auto cells = static_cast<double>(std::min(words_, kPhrases));
  const auto different = static_cast<double>(different_phrases_.size());
  if (cells == 0) return false;
  // The shorter the phrases, the more of them must differ.
  const double length = phrase_words_ / cells;
  if (length >= 5) return 2 * different > cells || different > kFewCells;
  if (cells < kFewCells) return false;
  return length >= 2.5 ? 2 * different > cells : length >= 1.5 && different > 0.9 * cells;
}

void ColumnSurvey::CountNumber(double number, absl::string_view unit) {
  if (numbers_++ == 0) unit_ = std::string(unit);
  units_differ_ = units_differ_ || unit != unit_;
  whole_ = whole_ && number == std::floor(number);
  all_date_digits_ = all_date_digits_ && unit.empty() && DateOfDigits(number);
  all_date_numbers_ =
      all_date_numbers_ && unit.empty() && (DateOfDigits(number) || DateOfDayNumber(number));
  if (different_values_.size() <= kFewValues && !IsWordUnit(unit)) {
    AddDistinct(std::hash<double>()(number), kFewValues, different_values_);
  }
}

void ColumnSurvey::AddNumber(absl::string_view text, const NumberReadings& number) {
  constexpr size_t kShortestCode = 3;
  if (numbers_ == 0) first_length_ = text.size();
  CountNumber(number.with_point ? *number.with_point : *number.with_comma, number.unit);
  need_point_ += !number.with_comma;
  need_comma_ += !number.with_point;
  ambiguous_comma_ = ambiguous_comma_ || (number.ambiguous() && absl::StrContains(text, ','));
  if (number.has_word_unit()) {
    ++word_units_;
    AddDistinct(HashOf(text), kFewWords, different_words_);
    if (!absl::StrContains(text, ' ')) AddDistinct(HashOf(text), kFewWords, different_codes_);
    return;
  }
  digits_ = digits_ && std::ranges::all_of(text, absl::ascii_isdigit);
  if (!digits_) return;
  equally_long_ = equally_long_ && text.size() == first_length_ && text.size() >= kShortestCode;
  leading_zero_ = leading_zero_ || text[0] == '0';
  all_long_ = all_long_ && text.size() >= kLongDigits;
  any_too_long_ = any_too_long_ || text.find_last_not_of('0') + 1 > kLongDigits + 1;
}

void ColumnSurvey::AddDate(absl::string_view text, const DateReadings& readings) {
  ++dates_;
  AddDistinct(HashOf(text), kFewValues, different_values_);
  for (size_t order = 0; order < misfits_.size(); ++order) {
    misfits_[order] += !readings.seconds[order];
  }
  const size_t separator = text.find_first_of("./-");
  if (separator != absl::string_view::npos && readings.ambiguous()) {
    date_separator_ = text[separator];
  }
}

v1::ColumnType ColumnSurvey::Type(absl::string_view name) const {
  // "3A" and "4B" are words; "3 kg" and "4 kg" are numbers.
  const uint64_t unit_words = units_differ_ ? word_units_ : 0;
  const uint64_t words = words_ + unit_words;
  const uint64_t values = numbers_ - unit_words + dates_;
  if (values == 0) {
    if (words == 0) return v1::COLUMN_TYPE_UNSPECIFIED;
    return booleans_ == words ? v1::COLUMN_TYPE_BOOLEAN : v1::COLUMN_TYPE_CATEGORY;
  }
  const bool is_date = 2 * dates_ >= values;
  const bool has_codes =
      !is_date && digits_ && different_codes_.size() > kFewWords && numbers_ > word_units_;
  const bool has_many_words =
      different_values_.size() > kFewValues
          ? words >= values && different_words_.size() > kFewWords
          : words >= values || (words >= kLeastWordsOfCategories && 10 * words >= words + values);
  if (has_codes || has_many_words) return v1::COLUMN_TYPE_CATEGORY;
  if (is_date || (all_date_numbers_ && HasWord(name, {"date"})) ||
      (all_date_digits_ && HasWord(name, {"day", "ds", "dt", "datum", "yyyymmdd"}))) {
    return v1::COLUMN_TYPE_DATE;
  }
  return v1::COLUMN_TYPE_NUMBER;
}

v1::DecimalMark ColumnSurvey::NeededDecimalMark() const {
  if (need_point_ + need_comma_ == 0) return v1::DECIMAL_MARK_UNSPECIFIED;
  return need_point_ >= need_comma_ ? v1::DECIMAL_MARK_POINT : v1::DECIMAL_MARK_COMMA;
}

v1::DateOrder ColumnSurvey::NeededDateOrder() const {
  const auto [day_first, month_first, year_first] = misfits_;
  // A year of two digits comes first only between hyphens, unless nothing else fits.
  const uint64_t fewest = std::min(day_first, month_first);
  if (year_first < fewest) return v1::DATE_ORDER_YMD;
  if (year_first == fewest && date_separator_ == '-') return v1::DATE_ORDER_UNSPECIFIED;
  if (day_first != month_first) {
    return day_first < month_first ? v1::DATE_ORDER_DMY : v1::DATE_ORDER_MDY;
  }
  // Countries that write 01.02.2024 all put the day first.
  return date_separator_ == '.' ? v1::DATE_ORDER_DMY : v1::DATE_ORDER_UNSPECIFIED;
}

Spellings Spellings::Of(const v1::RowFormat& format) {
  return {Only(format, &v1::ColumnSpec::decimal_mark) == v1::DECIMAL_MARK_COMMA,
          Only(format, &v1::ColumnSpec::date_order)};
}

absl::Status Survey::Add(const Columns& batch, const v1::RowFormat& format) {
  SDM_ASSIGN_OR_RETURN(const int rows, CountRows(batch, format));
  rows_ += rows;
  const MissingNumbers missing(format);
  std::string buffer;
  for (int i = 0; i < batch.size(); ++i) {
    if (columns_[i].skipped_) continue;
    for (const double number : batch[i].numbers()) {
      if (!missing.Has(number)) columns_[i].Add(number);
    }
    for (int row = 0; row < CountTexts(batch[i]); ++row) {
      const absl::string_view text = Clean(TextAt(batch[i], row), buffer);
      if (!IsMissing(text, format)) columns_[i].Add(text);
    }
  }
  return absl::OkStatus();
}

void Survey::SettleSpellings(const Spellings& spellings, absl::FunctionRef<bool(int)> learned,
                             v1::RowFormat& format) const {
  const auto first_of = [](auto one, auto other) { return one != 0 ? one : other; };
  for (int i = 0; i < format.columns_size(); ++i) {
    v1::ColumnSpec& spec = *format.mutable_columns(i);
    const ColumnSurvey& survey = columns_[i];
    if (IsNumeric(spec)) {
      // A memory that has had bare numbers takes any unit but this one, which divides them.
      const bool fits = !survey.units_differ_ && !(learned(i) && survey.unit_ == "%");
      if (spec.unit().empty() && fits) spec.set_unit(survey.unit_);
      spec.set_decimal_mark(first_of(format.decimal_mark(), survey.NeededDecimalMark()));
    } else if (spec.type() == v1::COLUMN_TYPE_DATE) {
      spec.set_date_order(first_of(format.date_order(), survey.NeededDateOrder()));
    }
  }
  const v1::DecimalMark usual_mark =
      first_of(Only(format, &v1::ColumnSpec::decimal_mark),
               spellings.decimal_comma ? v1::DECIMAL_MARK_COMMA : v1::DECIMAL_MARK_UNSPECIFIED);
  const v1::DateOrder usual_order =
      first_of(Only(format, &v1::ColumnSpec::date_order), spellings.date_order);
  for (int i = 0; i < format.columns_size(); ++i) {
    v1::ColumnSpec& spec = *format.mutable_columns(i);
    const ColumnSurvey& survey = columns_[i];
    if (IsNumeric(spec) && spec.decimal_mark() == v1::DECIMAL_MARK_UNSPECIFIED) {
      // Semicolons come from the countries where 1.234 is a whole number.
      const bool is_open = format.semicolons() || survey.ambiguous_comma_;
      spec.set_decimal_mark(
          first_of(usual_mark, is_open ? v1::DECIMAL_MARK_UNSPECIFIED : v1::DECIMAL_MARK_POINT));
    } else if (spec.type() == v1::COLUMN_TYPE_DATE && usual_order != v1::DATE_ORDER_UNSPECIFIED &&
               survey.misfits_[usual_order - v1::DATE_ORDER_DMY] == 0) {
      spec.set_date_order(first_of(spec.date_order(), usual_order));
    }
  }
}

}  // namespace sdm::rows
