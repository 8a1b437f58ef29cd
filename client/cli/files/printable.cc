#include "client/cli/files/printable.h"

#include <utf8proc.h>

#include <algorithm>

namespace sdm::cli {
namespace {

bool IsControl(utf8proc_int32_t character) {
  const bool sets_direction = character == 0x061c || character == 0x200e || character == 0x200f ||
                              (character >= 0x202a && character <= 0x202e) ||
                              (character >= 0x2066 && character <= 0x2069);
  const utf8proc_category_t category = utf8proc_category(character);
  return sets_direction || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
         category == UTF8PROC_CATEGORY_ZP;
}

}  // namespace

bool IsUtf8(absl::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; })) return true;
  for (utf8proc_int32_t character = 0; !text.empty();) {
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
    if (size < 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string Printable(absl::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
    if (size > 0 && !IsControl(character)) {
      shown.append(text.data(), size);
    } else {
      shown.push_back('?');
    }
    text.remove_prefix(size > 0 ? size : 1);
  }
  return shown;
}

}  // namespace sdm::cli
