#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

// A row's words are what it has beside its address: its texts, and the ids that no dictionary had
// room for. They are kept as one string, with a line for each cell, and learned as hashed terms.
namespace sdm::table {

// `text` has words, parted by single spaces.
void AppendText(uint32_t column, absl::string_view text, std::string& words);
void AppendId(uint32_t column, absl::string_view id, std::string& words);

// The text that `words` has for a column, or none.
absl::string_view TextOf(absl::string_view words, uint32_t column);
// `words` with another text for that column.
std::string WithText(absl::string_view words, uint32_t column, absl::string_view text);

struct Term {
  uint32_t hash;
  float activation;
};

// A text's terms are its words, its pairs of words, and the runs of three and of four characters
// in its first words. An id is one term.
void FindTerms(absl::string_view words, std::vector<Term>& terms);

// At most so many terms are in words of that size.
inline size_t MostTerms(size_t bytes) { return 3 * bytes; }

}  // namespace sdm::table
