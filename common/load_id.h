#pragma once

#include <cstdint>
#include <ctime>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "common/random_id.h"

// The changes of a load have the request ids LOAD/0, LOAD/1 and so on. A user may choose LOAD.
// Otherwise it is generated as load-BIRTH-RANDOM, where BIRTH is the time in hexadecimal seconds.
// A `+` before that says that the request has never been sent, and is no part of the id.
namespace sdm {

inline constexpr absl::string_view kGeneratedLoadPrefix = "load-";
inline constexpr size_t kLoadBirthDigits = 8;

inline std::string NewLoadId() {
  return absl::StrFormat("+%s%0*x-%s", kGeneratedLoadPrefix, kLoadBirthDigits,
                         static_cast<uint32_t>(std::time(nullptr)), RandomId());
}

// The id of a load or of its change, as it is sent a second time.
inline absl::string_view AsRepeat(absl::string_view id) {
  const bool is_marked =
      absl::StartsWith(id, "+") && absl::StartsWith(id.substr(1), kGeneratedLoadPrefix);
  return id.substr(is_marked ? 1 : 0);
}

}  // namespace sdm
