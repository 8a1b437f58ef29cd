#pragma once

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace sdm {

// A cell or a column's name for a message: in quotes, shortened, and harmless to a terminal.
inline std::string QuotedCell(absl::string_view text) {
  constexpr size_t kMostShown = 60;
  size_t length = kMostShown;
  const auto continues_a_character = [](char byte) { return (byte & 0xc0) == 0x80; };
  while (length > kMostShown - 4 && length < text.size() && continues_a_character(text[length])) {
    --length;
  }
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, length)),
                      text.size() > length ? "...\"" : "\"");
}

}  // namespace sdm
