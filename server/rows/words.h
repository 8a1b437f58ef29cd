#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

// What free text means.
namespace sdm::rows {

// The text's words without their letter case, parted by single spaces and in at most `most_bytes`.
// An ideograph is a word, and so is a symbol, a question mark or an exclamation mark. Saved
// memories depend on this.
std::string WordsOf(absl::string_view text, size_t most_bytes);

// About how many words a reader would see. A code such as "a1-b2/c3" is one.
double CountWords(absl::string_view text);

}  // namespace sdm::rows
