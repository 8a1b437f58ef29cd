#include "core/table/encoding/terms.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/table/types/limits.h"

namespace sdm::table {
namespace {

// Runs of characters tell a short text's misspelt and inflected words. A long text has enough.
constexpr size_t kMostBytesInRuns = 512;

// FNV-1a. Stored memories depend on these values.
uint64_t Hash(absl::string_view bytes, uint64_t hash = 0xcbf29ce484222325) {
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

Term ToTerm(uint64_t hash) { return {static_cast<uint32_t>(hash ^ hash >> 32), 1}; }

// Hashes are spread evenly, so dealing them by their top bits leaves little to compare.
void SortByHash(std::span<Term> terms) {
  constexpr size_t kMostDealt = 1024;
  constexpr int kBucketBits = 9;
  if (terms.size() < 16 || terms.size() > kMostDealt) {
    std::ranges::sort(terms, {}, &Term::hash);
    return;
  }
  const int shift = 32 - std::min<int>(std::bit_width(terms.size()), kBucketBits);
  std::array<uint16_t, (1 << kBucketBits) + 1> starts = {};
  for (const Term& term : terms) ++starts[(term.hash >> shift) + 1];
  std::partial_sum(starts.begin(), starts.begin() + (1 << (32 - shift)), starts.begin());
  std::array<Term, kMostDealt> dealt;
  for (const Term& term : terms) dealt[starts[term.hash >> shift]++] = term;
  for (size_t i = 0; i < terms.size(); ++i) {
    size_t place = i;
    for (; place > 0 && terms[place - 1].hash > dealt[i].hash; --place)
      terms[place] = terms[place - 1];
    terms[place] = dealt[i];
  }
}

// Keeps one of each of the terms from `first` on, and gives them together a length of 1.
void Normalize(size_t first, std::vector<Term>& terms) {
  SortByHash(std::span(terms).subspan(first));
  terms.erase(std::ranges::unique(terms.begin() + first, terms.end(), {}, &Term::hash).begin(),
              terms.end());
  const float activation = 1 / std::sqrt(static_cast<float>(terms.size() - first));
  for (size_t i = first; i < terms.size(); ++i) terms[i].activation = activation;
}

// `text` begins and ends with a space.
void AddTextTerms(uint64_t column, absl::string_view text, std::vector<Term>& terms) {
  size_t first = terms.size();
  uint64_t previous = column;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const uint64_t hash = Hash(word, column);
    terms.push_back(ToTerm(hash));
    terms.push_back(ToTerm(Hash(word, Hash(" ", previous))));
    previous = hash;
  }
  Normalize(first, terms);

  first = terms.size();
  std::array<size_t, 4> starts = {};  // Of the last characters, the latest first.
  size_t characters = 0;
  for (size_t end = 0; end <= std::min(text.size(), kMostBytesInRuns); ++end) {
    if (end < text.size() && (text[end] & 0xc0) == 0x80) continue;  // Within a UTF-8 character.
    for (size_t length = 3; length <= std::min(characters, starts.size()); ++length) {
      const size_t start = starts[length - 1];
      terms.push_back(ToTerm(Hash(text.substr(start, end - start), ~column)));
    }
    starts = {end, starts[0], starts[1], starts[2]};
    ++characters;
  }
  Normalize(first, terms);
}

auto Lines(absl::string_view words) { return absl::StrSplit(words, '\n', absl::SkipEmpty()); }

void AppendLine(const std::string& line, std::string& words) {
  if (words.size() + line.size() < kMaxRowWordBytes) absl::StrAppend(&words, line, "\n");
}

}  // namespace

void AppendText(uint32_t column, absl::string_view text, std::string& words) {
  if (!text.empty()) AppendLine(absl::StrCat(column, " ", text, " "), words);
}

void AppendId(uint32_t column, absl::string_view id, std::string& words) {
  AppendLine(absl::StrCat(column, "=", absl::Hex(Hash(id))), words);
}

absl::string_view TextOf(absl::string_view words, uint32_t column) {
  const std::string prefix = absl::StrCat(column, " ");
  for (const absl::string_view line : Lines(words)) {
    if (!absl::StartsWith(line, prefix)) continue;
    return line.substr(prefix.size(), line.size() - prefix.size() - 1);
  }
  return "";
}

std::string WithText(absl::string_view words, uint32_t column, absl::string_view text) {
  const std::string prefix = absl::StrCat(column, " ");
  std::string changed;
  for (const absl::string_view line : Lines(words)) {
    if (!absl::StartsWith(line, prefix)) absl::StrAppend(&changed, line, "\n");
  }
  AppendText(column, text, changed);
  return changed;
}

void FindTerms(absl::string_view words, std::vector<Term>& terms) {
  terms.clear();
  for (const absl::string_view line : Lines(words)) {
    if (const size_t space = line.find(' '); space == absl::string_view::npos) {
      terms.push_back(ToTerm(Hash(line)));
    } else {
      AddTextTerms(Hash(line.substr(0, space + 1)), line.substr(space), terms);
    }
  }
}

}  // namespace sdm::table
