#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace sdm::cli {

bool IsUtf8(absl::string_view text);

// Text from a server or a file, with "?" for whatever could steer a terminal: control characters,
// line breaks, changes of direction, and bytes that are not UTF-8.
std::string Printable(absl::string_view text);

}  // namespace sdm::cli
