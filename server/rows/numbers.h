#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace sdm::rows {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// A currency or percent sign marks a number; a word, as in "4 doors", may belong to a category.
bool IsWordUnit(absl::string_view unit);

// The value of a cell under either decimal mark. "1,5" has one reading and "1,500" has two.
struct NumberReadings {
  std::optional<double> with_point;
  std::optional<double> with_comma;
  absl::string_view unit;  // Part of the text. With "%" the readings are already divided by 100.

  bool any() const { return with_point || with_comma; }
  bool ambiguous() const { return with_point && with_comma && *with_point != *with_comma; }
  bool has_word_unit() const { return IsWordUnit(unit); }
};

// Reads a finite number in any of the spellings of docs/files.md, or gives no reading.
NumberReadings ReadNumber(absl::string_view text);

// Reads only such a cell as "-12.5", with a decimal point, but several times as fast.
std::optional<double> ReadShortNumber(absl::string_view text);

// With the fewest digits that read back as the same number, and whole numbers in full.
std::string NumberText(double number);

}  // namespace sdm::rows
