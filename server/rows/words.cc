#include "server/rows/words.h"

#include <utf8proc.h>

#include <array>
#include <cstdint>

namespace sdm::rows {
namespace {

// Takes the next character off `text`. A byte that is not UTF-8 reads as a space.
int32_t TakeCharacter(absl::string_view& text) {
  int32_t character = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
  text.remove_prefix(size > 0 ? size : 1);
  return size > 0 ? character : ' ';
}

// Han and kana.
bool IsIdeograph(int32_t c) {
  return (c >= 0x3040 && c <= 0x9fff) || (c >= 0xf900 && c <= 0xfaff) ||
         (c >= 0x20000 && c <= 0x323af);
}

// Thai, Lao, Tibetan, Myanmar and Khmer put no spaces between words.
bool IsUnspacedLetter(int32_t c) {
  return (c >= 0xe00 && c <= 0x109f) || (c >= 0x1780 && c <= 0x17ff);
}

enum class Role { kBreak, kInWord, kAlone };

Role RoleOf(int32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) {
    return IsIdeograph(c) ? Role::kAlone : Role::kInWord;
  }
  const bool is_sign = category == UTF8PROC_CATEGORY_SC || category == UTF8PROC_CATEGORY_SO;
  return is_sign || c == '?' || c == '!' ? Role::kAlone : Role::kBreak;
}

}  // namespace

std::string WordsOf(absl::string_view text, size_t most_bytes) {
  std::string words;
  Role last = Role::kBreak;
  while (!text.empty()) {
    const int32_t character = TakeCharacter(text);
    const Role role = RoleOf(character);
    const bool continues = role == Role::kInWord && last == Role::kInWord;
    last = role;
    if (role == Role::kBreak) continue;
    // By way of the capital, so that both Greek sigmas are one.
    std::array<utf8proc_uint8_t, 4> bytes;
    const utf8proc_ssize_t size =
        utf8proc_encode_char(utf8proc_tolower(utf8proc_toupper(character)), bytes.data());
    if (words.size() + 1 + size > most_bytes) break;
    if (!continues && !words.empty()) words += ' ';
    words.append(bytes.begin(), bytes.begin() + size);
  }
  return words;
}

double CountWords(absl::string_view text) {
  double words = 0;
  bool in_word = false;
  while (!text.empty()) {
    const int32_t character = TakeCharacter(text);
    const bool is_unspaced = IsIdeograph(character) || IsUnspacedLetter(character);
    if (is_unspaced) words += IsIdeograph(character) ? 0.5 : 0.2;
    if (is_unspaced || character <= ' ') {
      in_word = false;
    } else if (!in_word && RoleOf(character) == Role::kInWord) {
      in_word = true;
      ++words;
    }
  }
  return words;
}

}  // namespace sdm::rows
