#include "server/rows/numbers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace sdm::rows {
namespace {

using Alternatives = std::span<const absl::string_view>;

constexpr size_t kLongestUnit = 12;
constexpr auto kCurrencies = std::to_array<absl::string_view>({"$", "€", "£", "¥", "₹"});
constexpr auto kMinusSigns = std::to_array<absl::string_view>({"-", "\u2212", "\u2013"});
constexpr auto kSpaces = std::to_array<absl::string_view>({" ", "\u00a0", "\u202f"});
constexpr auto kApostrophes = std::to_array<absl::string_view>({"'", "\u2019"});

// Removes one of the spellings from the front of `text`, and returns it.
absl::string_view Consume(absl::string_view& text, Alternatives spellings) {
  for (const absl::string_view spelling : spellings) {
    if (absl::ConsumePrefix(&text, spelling)) return spelling;
  }
  return {};
}

std::optional<double> ReadPlain(absl::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Reads such a cell as "-12.5" in one pass. Up to 15 digits are exact in a double, and so is their
// power of ten, so one division rounds as from_chars does.
std::optional<double> ReadShort(absl::string_view text, size_t& point) {
  constexpr size_t kMostBytes = 15;
  if (text.empty() || text.size() > kMostBytes) return std::nullopt;
  const bool is_negative = text[0] == '-';
  int64_t digits = 0;
  int64_t scale = 1;
  for (size_t i = is_negative ? 1 : 0; i < text.size(); ++i) {
    if (IsDigit(text[i])) {
      digits = 10 * digits + (text[i] - '0');
      if (point != absl::string_view::npos) scale *= 10;
    } else if (text[i] != '.' || std::exchange(point, i) != absl::string_view::npos) {
      return std::nullopt;
    }
  }
  if (!IsDigit(text.back())) return std::nullopt;
  const double value = static_cast<double>(digits) / static_cast<double>(scale);
  return is_negative ? -value : value;
}

// Reads digits without a sign, with thousands separators only where they belong.
std::optional<double> ReadGrouped(absl::string_view text, char decimal_mark) {
  const absl::string_view other_mark = decimal_mark == '.' ? "," : ".";
  std::string plain;
  for (size_t groups = 0;; ++groups) {
    const size_t digits = std::ranges::find_if_not(text, IsDigit) - text.begin();
    plain.append(text.data(), digits);
    text.remove_prefix(digits);
    const bool more = absl::ConsumePrefix(&text, other_mark) || !Consume(text, kSpaces).empty() ||
                      !Consume(text, kApostrophes).empty();
    if (!more && groups > 0 && digits != 3) return std::nullopt;
    if (!more) break;
    // India groups by two, as in 12,34,567.
    if (digits < (groups == 0 ? 1 : 2) || digits > 3 || plain[0] == '0') return std::nullopt;
  }
  if (!text.empty() && text[0] == decimal_mark) {
    plain.push_back('.');
    text.remove_prefix(1);
  }
  if (text.find_first_of(".,") != absl::string_view::npos) return std::nullopt;
  return ReadPlain(plain.append(text.data(), text.size()));
}

// A unit begins with a letter or a symbol, which rules out "10+", "3-5" and "1)".
bool IsUnit(absl::string_view text) {
  return text == "%" || text == "$" ||
         (text.size() <= kLongestUnit && !absl::StrContains(text, ' ') &&
          (absl::ascii_isalpha(text[0]) || !absl::ascii_isascii(text[0])));
}

NumberReadings ReadDecorated(absl::string_view text) {
  NumberReadings readings;
  int minus_signs = 0;
  const auto consume_sign = [&] {
    if (text.size() > 2 && text.front() == '(' && text.back() == ')') {
      text = text.substr(1, text.size() - 2);
      ++minus_signs;
    } else if (!absl::ConsumePrefix(&text, "+") && !Consume(text, kMinusSigns).empty()) {
      ++minus_signs;
    }
  };
  consume_sign();
  readings.unit = Consume(text, kCurrencies);
  if (!readings.unit.empty()) {
    Consume(text, kSpaces);
    consume_sign();
  }
  if (text.empty() || !(IsDigit(text[0]) || text[0] == '.' || text[0] == ',')) return {};
  if (absl::ConsumeSuffix(&text, "-")) ++minus_signs;

  const size_t last_digit = text.find_last_of("0123456789");
  if (last_digit == absl::string_view::npos || minus_signs > 1) return {};
  absl::string_view suffix = text.substr(last_digit + 1);
  Consume(suffix, kSpaces);
  if (!suffix.empty()) {
    if (!readings.unit.empty() || !IsUnit(suffix)) return {};
    readings.unit = suffix;
  }

  const auto read = [&](char decimal_mark) -> std::optional<double> {
    const std::optional<double> value = ReadGrouped(text.substr(0, last_digit + 1), decimal_mark);
    if (!value) return std::nullopt;
    return (minus_signs == 1 ? -*value : *value) / (readings.unit == "%" ? 100 : 1);
  };
  readings.with_point = read('.');
  readings.with_comma = read(',');
  return readings;
}

}  // namespace

bool IsWordUnit(absl::string_view unit) {
  return !unit.empty() && unit != "%" && std::ranges::count(kCurrencies, unit) == 0;
}

NumberReadings ReadNumber(absl::string_view text) {
  // Nearly every cell is plain, and only "-123.456" or shorter can also be a grouped integer.
  size_t point = absl::string_view::npos;
  std::optional<double> value = ReadShort(text, point);
  if (!value) {
    value = ReadPlain(text);
    point = text.find('.');
  }
  if (value) {
    if (point == absl::string_view::npos) return {value, value};
    if (point > 4 || point + 4 != text.size()) return {.with_point = value};
  }
  return ReadDecorated(text);
}

std::optional<double> ReadShortNumber(absl::string_view text) {
  size_t point = absl::string_view::npos;
  return ReadShort(text, point);
}

std::string NumberText(double number) {
  if (std::abs(number) < 0x1p53 && number == std::floor(number)) {
    return absl::StrCat(static_cast<int64_t>(number));
  }
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

}  // namespace sdm::rows
