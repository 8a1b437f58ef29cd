#include "core/table/encoding/cell.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

bool IsOneOf(absl::string_view text, std::initializer_list<absl::string_view> words) {
  return std::ranges::any_of(
      words, [text](absl::string_view word) { return absl::EqualsIgnoreCase(text, word); });
}

bool IsWordForMissing(absl::string_view text) {
  return IsOneOf(text, {"?", "NA", "N/A", "NaN", "null"});
}

// With the fewest digits that read back as the same number, and whole numbers in full.
std::string NumberText(double number) {
  if (std::abs(number) < 0x1p53 && number == std::floor(number)) {
    return absl::StrCat(static_cast<int64_t>(number));
  }
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

std::string TextOf(const BatchColumn& column, size_t row) {
  if (column.texts.empty()) return NumberText(column.numbers[row]);
  return std::string(absl::StripAsciiWhitespace(column.texts[row]));
}

std::optional<double> ParseNumber(absl::string_view text) {
  double number = 0;
  if (absl::SimpleAtod(text, &number) && !std::isnan(number)) return number;
  return std::nullopt;
}

std::optional<double> ParseDate(std::string text) {
  constexpr size_t kDayLength = sizeof("2024-01-31") - 1;
  if (text.size() < kDayLength || text[4] != '-') return std::nullopt;
  if (text.size() > kDayLength && text[kDayLength] == ' ') text[kDayLength] = 'T';
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr)) {
      return absl::ToDoubleSeconds(time - absl::UnixEpoch());
    }
  }
  return std::nullopt;
}

absl::StatusOr<Cell> ReadBoolean(const BatchColumn& column, size_t row) {
  const std::string key = CategoryKey(TextOf(column, row), false);
  if (IsOneOf(key, {"true", "t", "yes", "y", "1"})) return Cell{.text = "true"};
  if (IsOneOf(key, {"false", "f", "no", "n", "0"})) return Cell{.text = "false"};
  return CellError(column, row, "is not true or false; mend it, or make the column a category");
}

}  // namespace

bool IsMissing(const BatchColumn& column, size_t row, ColumnType type) {
  if (column.texts.empty()) return std::isnan(column.numbers[row]);
  const absl::string_view text = absl::StripAsciiWhitespace(column.texts[row]);
  return text.empty() || (type != ColumnType::kCategory && IsWordForMissing(text));
}

ColumnType InferType(const BatchColumn& column, size_t row) {
  if (AsNumber(column, row)) return ColumnType::kNumber;
  const std::string text = TextOf(column, row);
  if (IsOneOf(text, {"true", "false"})) return ColumnType::kBoolean;
  return ParseDate(text) ? ColumnType::kDate : ColumnType::kCategory;
}

std::optional<double> AsNumber(const BatchColumn& column, size_t row) {
  return column.texts.empty() ? column.numbers[row] : ParseNumber(column.texts[row]);
}

absl::StatusOr<Cell> ReadCell(const BatchColumn& column, size_t row, ColumnType type) {
  if (IsMissing(column, row, type)) return Cell{};
  if (type == ColumnType::kCategory) return Cell{.text = TextOf(column, row)};
  if (type == ColumnType::kBoolean) return ReadBoolean(column, row);

  const bool is_date_text = type == ColumnType::kDate && !column.texts.empty();
  const std::optional<double> number =
      is_date_text ? ParseDate(TextOf(column, row)) : AsNumber(column, row);
  if (!number) {
    return CellError(column, row,
                     is_date_text ? "is not a date; write it as 2024-01-31 or 2024-01-31T17:45:00"
                                  : "is not a number; mend it, or make the column a category");
  }
  if (std::abs(*number) > kMaxCellMagnitude) {
    return CellError(column, row, absl::StrCat("is beyond the limit of ", kMaxCellMagnitude));
  }
  return Cell{.number = *number};
}

std::string CategoryKey(absl::string_view text, bool match_case) {
  // pandas saves whole numbers as "7.0" once a cell is missing. "07" and "1.10" are codes.
  const size_t point = text.find_first_not_of("-0123456789");
  if (point > 0 && point != text.npos && absl::StartsWith(text.substr(point), ".0") &&
      text.find_first_not_of('0', point + 1) == text.npos) {
    text = text.substr(0, point);
  }
  // "Na" is sodium, and "NA" is not.
  return match_case || IsWordForMissing(text) ? std::string(text) : absl::AsciiStrToLower(text);
}

absl::Status CellError(const BatchColumn& column, size_t row, absl::string_view problem) {
  return Invalid("column %s, row %d of the batch (from 0): %s %s", Quoted(column.name), row,
                 Quoted(TextOf(column, row)), problem);
}

}  // namespace sdm::table
