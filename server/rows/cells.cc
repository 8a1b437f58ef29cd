#include "server/rows/cells.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "common/status_macros.h"
#include "common/text_cells.h"
#include "server/rows/columns.h"
#include "server/rows/numbers.h"

namespace sdm::rows {
namespace {

constexpr auto kPlaceholders =
    std::to_array<absl::string_view>({"na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil",
                                      "-", "--", ".", "\u2013", "\u2014"});
constexpr auto kTrue =
    std::to_array<absl::string_view>({"true", "yes", "t", "y", "on", "1", "1.0"});
constexpr auto kFalse =
    std::to_array<absl::string_view>({"false", "no", "f", "n", "off", "0", "0.0"});
// A smaller number among dates is more likely a slip than a moment before March 1973.
constexpr double kLeastUnixSeconds = 1e8;

bool IsAnyOf(absl::string_view text, std::span<const absl::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(text, word); });
}

bool EndsWithDigit(absl::string_view text) {
  return !text.empty() && absl::ascii_isdigit(text.back());
}

std::optional<double> DateOfNumber(double number) {
  if (std::abs(number) >= kLeastUnixSeconds) return number;
  const std::optional<double> date = DateOfDigits(number);
  return date ? date : DateOfDayNumber(number);
}

}  // namespace

absl::string_view Clean(absl::string_view text, std::string& buffer) {
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) {
    return absl::StripAsciiWhitespace(text);
  }
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    text = absl::StripAsciiWhitespace(text);
    text = absl::StripSuffix(absl::StripPrefix(text, "\u00a0"), "\u00a0");
  }
  // Composing takes quadratic time in a run of accents, and a longer text is no name or value.
  constexpr size_t kMostComposedBytes = 1024;
  if (text.size() > kMostComposedBytes) return text;
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  if (size >= 0) text = buffer.assign(reinterpret_cast<const char*>(bytes), size);
  std::free(bytes);
  return text;
}

bool IsMissing(absl::string_view text, const v1::RowFormat& format) {
  return text.empty() || (!EndsWithDigit(text) && std::ranges::count(kWordsForMissing, text) > 0) ||
         absl::c_linear_search(format.missing_words(), text);
}

bool IsPlaceholder(absl::string_view text) {
  return !EndsWithDigit(text) && IsAnyOf(text, kPlaceholders);
}

v1::CellKind KindOf(absl::string_view text, const v1::RowFormat& format) {
  if (IsMissing(text, format) || IsPlaceholder(text)) return v1::CELL_KIND_UNSPECIFIED;
  if (const NumberReadings number = ReadNumber(text); number.any()) {
    return number.has_word_unit() ? v1::CELL_KIND_WORD : v1::CELL_KIND_NUMBER;
  }
  return ReadDate(text).any() ? v1::CELL_KIND_DATE : v1::CELL_KIND_WORD;
}

MissingNumbers::MissingNumbers(const v1::RowFormat& format) {
  for (const std::string& word : format.missing_words()) {
    if (double number = 0; absl::SimpleAtod(word, &number)) codes_.push_back(number);
  }
}

std::string KeyWithCase(absl::string_view name) {
  // pandas saves whole numbers as "7.0" once a cell is missing. "07" and "1.10" are codes.
  const size_t point = name.find_first_not_of("-0123456789");
  if (point > 0 && point != name.npos && absl::StartsWith(name.substr(point), ".0") &&
      name.find_first_not_of('0', point + 1) == name.npos) {
    name = name.substr(0, point);
  }
  return std::string(name);
}

std::string KeyWithoutCase(absl::string_view name) {
  // "Na" is sodium, and "NA" is not.
  constexpr auto kKeepTheirCase = std::to_array<absl::string_view>({"NA", "N/A", "NaN", "null"});
  std::string key = KeyWithCase(name);
  if (!IsAnyOf(key, kKeepTheirCase)) absl::AsciiStrToLower(&key);
  return key;
}

std::string CellMessage(uint64_t row, absl::string_view column, absl::string_view cell,
                        absl::string_view problem) {
  return absl::StrCat("row ", row, ", column ", QuotedCell(column), ": ", QuotedCell(cell), " ",
                      problem);
}

CellReader::CellReader(const v1::TableColumn& cells, const v1::ColumnSpec& spec,
                       const v1::RowFormat& format, uint64_t first_row,
                       absl::string_view other_advice)
    : cells_(cells),
      spec_(spec),
      format_(format),
      first_row_(first_row),
      other_advice_(other_advice),
      missing_numbers_(format),
      is_plain_(CountTexts(cells) > 0 && spec.type() == v1::COLUMN_TYPE_NUMBER &&
                spec.unit().empty() && spec.decimal_mark() == v1::DECIMAL_MARK_POINT &&
                format.missing_words().empty()) {}

absl::string_view CellReader::Name(int row) {
  if (CountTexts(cells_) == 0) {
    if (missing_numbers_.Has(cells_.numbers(row))) return "";
    return buffer_ = NumberText(cells_.numbers(row));
  }
  const absl::string_view text = Clean(TextAt(cells_, row), buffer_);
  if (!IsMissing(text, format_)) return text;
  const bool is_name =
      !absl::c_linear_search(format_.missing_words(), text) &&
      (!spec_.inferred() || absl::c_linear_search(spec_.categories_like_missing(), text));
  return is_name ? text : "";
}

absl::StatusOr<double> CellReader::Number(int row) {
  if (is_plain_) {
    if (const std::optional<double> plain = ReadShortNumber(TextAt(cells_, row))) return *plain;
  }
  double number = 0;
  if (CountTexts(cells_) == 0) {
    if (missing_numbers_.Has(cells_.numbers(row))) return NAN;
    SDM_ASSIGN_OR_RETURN(number, FromNumber(row, cells_.numbers(row)));
  } else if (const absl::string_view text = Clean(TextAt(cells_, row), buffer_);
             IsMissing(text, format_) || IsPlaceholder(text)) {
    return NAN;
  } else if (spec_.type() == v1::COLUMN_TYPE_BOOLEAN) {
    if (!IsAnyOf(text, kTrue) && !IsAnyOf(text, kFalse)) return NotA(row, "true or false");
    return IsAnyOf(text, kTrue) ? 1 : 0;
  } else {
    SDM_ASSIGN_OR_RETURN(number, spec_.type() == v1::COLUMN_TYPE_DATE ? ParseDate(row, text)
                                                                      : ParseNumber(row, text));
  }
  if (spec_.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
    return Error(row, "comes after the column was found empty; read a finished file");
  }
  if (std::abs(number) > kMaxMagnitude) return Error(row, "is beyond the limit of 1e100");
  return number;
}

absl::StatusOr<double> CellReader::FromNumber(int row, double number) const {
  if (std::isinf(number)) return NotA(row, "a finite number");
  if (spec_.type() == v1::COLUMN_TYPE_BOOLEAN && number != 0 && number != 1) {
    return NotA(row, "true or false");
  }
  if (spec_.type() == v1::COLUMN_TYPE_DATE) {
    if (!spec_.inferred()) return DateOfDigits(number).value_or(number);
    if (const std::optional<double> seconds = DateOfNumber(number)) return *seconds;
    return NotA(row, "a date");
  }
  if (!spec_.unit().empty()) SDM_RETURN_IF_ERROR(CheckUnit(row, ""));
  return number;
}

absl::Status CellReader::CheckUnit(int row, absl::string_view unit) const {
  // A bare number is taken to be in the column's unit. But beside 10%, it could be 10 or 0.1.
  if (unit == spec_.unit() || (unit.empty() && spec_.unit() != "%")) return absl::OkStatus();
  if (spec_.unit().empty()) {
    return Error(row, absl::StrCat("has a unit, but the column is without ", unit,
                                   "; write it as the column's other numbers"));
  }
  return Error(row, absl::StrCat("is not in ", QuotedCell(spec_.unit()),
                                 ", the column's unit; write it with that unit"));
}

absl::StatusOr<double> CellReader::ParseNumber(int row, absl::string_view text) const {
  const NumberReadings number = ReadNumber(text);
  if (!number.any()) return NotA(row, "a finite number");
  if (number.unit != spec_.unit()) {
    if (number.has_word_unit() && spec_.unit().empty()) {
      return NotA(row, "a finite number, or its unit is not the whole column's");
    }
    SDM_RETURN_IF_ERROR(CheckUnit(row, number.unit));
  }
  if (spec_.decimal_mark() == v1::DECIMAL_MARK_UNSPECIFIED) {
    if (!number.ambiguous()) return number.with_point ? *number.with_point : *number.with_comma;
    return Error(row, absl::StrCat("may be ", *number.with_point, " or ", *number.with_comma,
                                   "; pass --decimal point or --decimal comma"));
  }
  const bool point = spec_.decimal_mark() == v1::DECIMAL_MARK_POINT;
  if (const auto value = point ? number.with_point : number.with_comma) return *value;
  return Error(row, absl::StrCat("does not fit a column with a decimal ", point ? "point" : "comma",
                                 "; correct it, or pass --decimal ", point ? "comma" : "point"));
}

absl::StatusOr<double> CellReader::ParseDate(int row, absl::string_view text) {
  last_date_ = ReadDate(text);
  if (!last_date_.any()) {
    double number = 0;
    const auto seconds = absl::SimpleAtod(text, &number) ? DateOfNumber(number) : std::nullopt;
    if (seconds) return *seconds;
    return NotA(row, "a date");
  }
  if (spec_.date_order() == v1::DATE_ORDER_UNSPECIFIED) {
    if (!last_date_.ambiguous()) return **std::ranges::max_element(last_date_.seconds);
    return Error(row, "is a date in more than one order; pass --date-order dmy, mdy or ymd");
  }
  constexpr std::array kOrders = {"dmy", "mdy", "ymd"};
  const size_t order = spec_.date_order() - v1::DATE_ORDER_DMY;
  if (const std::optional<double> seconds = last_date_.seconds[order]) return *seconds;
  return Error(row, absl::StrCat("does not fit a column of dates in the order ", kOrders[order],
                                 "; correct it, or pass another --date-order"));
}

std::string CellReader::Text(int row) const {
  std::string buffer;
  if (CountTexts(cells_) > 0) return std::string(Clean(TextAt(cells_, row), buffer));
  return std::isnan(cells_.numbers(row)) ? "" : NumberText(cells_.numbers(row));
}

absl::Status CellReader::NotA(int row, absl::string_view type) const {
  return Error(
      row, absl::StrCat("is not ", type, "; correct it, or pass --missing ", QuotedCell(Text(row)),
                        " if it marks a missing value", other_advice_.empty() ? "" : ", or ",
                        absl::StrReplaceAll(other_advice_, {{"{}", QuotedCell(spec_.name())}})));
}

absl::Status CellReader::Error(int row, absl::string_view problem) const {
  return Invalid(CellMessage(first_row_ + row, spec_.name(), Text(row), problem));
}

}  // namespace sdm::rows
