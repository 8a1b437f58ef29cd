#include "client/cli/csv/cells.h"

#include <algorithm>
#include <array>
#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/csv/dates.h"
#include "client/cli/csv/numbers.h"
#include "client/cli/files/input_file.h"
#include "common/missing_words.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr auto kPlaceholders =
    std::to_array<absl::string_view>({"na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil",
                                      "-", "--", ".", "\u2013", "\u2014"});
constexpr auto kTrue =
    std::to_array<absl::string_view>({"true", "yes", "t", "y", "on", "1", "1.0"});
constexpr auto kFalse =
    std::to_array<absl::string_view>({"false", "no", "f", "n", "off", "0", "0.0"});

bool IsAnyOf(absl::string_view text, std::span<const absl::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return absl::EqualsIgnoreCase(text, word); });
}

absl::Status NotA(absl::string_view text, absl::string_view type) {
  return absl::InvalidArgumentError(absl::StrCat(Quoted(text), " is not ", type));
}

template <typename... Parts>
absl::Status Misspelled(absl::string_view text, const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(Quoted(text), " ", parts...));
}

// A bare number is taken to be in the other's unit. But beside 10%, it could be 10 or 0.1.
bool UnitsClash(absl::string_view a, absl::string_view b) {
  return a != b && (a == "%" || b == "%" || (!a.empty() && !b.empty()));
}

absl::StatusOr<double> ParseNumber(const Column& column, absl::string_view text) {
  const NumberReadings number = ReadNumber(text);
  if (!number.any()) return NotA(text, "a finite number");
  if (column.memory_unit && UnitsClash(number.unit, *column.memory_unit)) {
    if (column.memory_unit->empty()) {
      return Misspelled(text,
                        "is a percentage, but the memory learned this column without %; "
                        "write it as the first file did");
    }
    return Misspelled(text, "is not in ", Quoted(*column.memory_unit),
                      ", the unit in which the memory learned this column; write it in that unit");
  }
  if (number.has_word_unit() && number.unit != column.unit) {
    return NotA(text, "a finite number, or its unit is not the whole column's");
  }
  if (number.unit != column.unit) {
    return Misspelled(text, "has a unit that other cells lack; give all the same unit, or none");
  }
  if (!column.decimal_mark) {
    if (!number.ambiguous()) return number.with_point ? *number.with_point : *number.with_comma;
    return Misspelled(text, "may be ", *number.with_point, " or ", *number.with_comma,
                      "; pass --decimal point or --decimal comma");
  }
  const bool point = column.decimal_mark == DecimalMark::kPoint;
  if (const auto value = point ? number.with_point : number.with_comma) return *value;
  return Misspelled(text, "does not fit a column with a decimal ", point ? "point" : "comma",
                    "; correct it, or pass --decimal ", point ? "comma" : "point");
}

absl::StatusOr<double> ParseDate(const Column& column, absl::string_view text) {
  const DateReadings readings = ReadDate(text);
  if (!HasReading(readings)) {
    if (const std::optional<double> seconds = ReadDateNumber(text)) return *seconds;
    return NotA(text, "a date");
  }
  if (!column.date_order) {
    if (!IsAmbiguous(readings)) return **std::ranges::max_element(readings);
    return Misspelled(text, "is a date in more than one order; pass --date-order dmy, mdy or ymd");
  }
  constexpr std::array kOrders = {"dmy", "mdy", "ymd"};
  const auto order = static_cast<size_t>(*column.date_order);
  if (readings[order]) return *readings[order];
  return Misspelled(text, "does not fit a column of dates in the order ", kOrders[order],
                    "; correct it, or pass another --date-order");
}

absl::StatusOr<double> ParseValue(const Column& column, absl::string_view text) {
  if (column.type == CellType::kNumber) return ParseNumber(column, text);
  if (column.type == CellType::kDate) return ParseDate(column, text);
  if (column.type == CellType::kBoolean) {
    if (IsAnyOf(text, kTrue)) return 1.0;
    if (IsAnyOf(text, kFalse)) return 0.0;
    return NotA(text, "true or false");
  }
  return Misspelled(text, "comes after the column was found empty; read a finished file");
}

bool EndsWithDigit(absl::string_view text) {
  return !text.empty() && absl::ascii_isdigit(text.back());
}

}  // namespace

bool IsMissing(absl::string_view text, const TableOptions& options) {
  return text.empty() || (!EndsWithDigit(text) && std::ranges::count(kWordsForMissing, text) > 0) ||
         std::ranges::count(options.missing_words, text) > 0;
}

bool IsPlaceholder(absl::string_view text) {
  return !EndsWithDigit(text) && IsAnyOf(text, kPlaceholders);
}

bool IsValue(absl::string_view text) {
  const NumberReadings number = ReadNumber(text);
  return number.any() ? !number.has_word_unit() : HasReading(ReadDate(text));
}

absl::Status ParseCell(const Column& column, const TableOptions& options, Cell& cell) {
  const bool is_text = column.type == CellType::kText;
  const bool missing =
      is_text ? IsMissing(cell.text, options) && std::ranges::count(column.names, cell.text) == 0
              : IsMissing(cell.text, options) || IsPlaceholder(cell.text);
  cell.type = missing ? CellType::kMissing : column.type;
  cell.number = 0;
  if (missing || is_text) return absl::OkStatus();
  SDM_ASSIGN_OR_RETURN(cell.number, ParseValue(column, cell.text));
  return absl::OkStatus();
}

}  // namespace sdm::cli
