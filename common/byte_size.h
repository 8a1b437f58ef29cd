#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/str_format.h"

namespace sdm {

// A size for people, such as "1.06 GB".
inline std::string ByteSize(uint64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "kB", "MB", "GB"}) {
    if (value < 999.5) return absl::StrFormat("%.3g %s", value, unit);
    value /= 1000;
  }
  return absl::StrFormat("%.1f TB", value);
}

}  // namespace sdm
