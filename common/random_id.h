#pragma once

#include <random>
#include <string>

#include "absl/strings/str_format.h"

namespace sdm {

// 128 bits from the system's random source, as 32 hexadecimal digits.
inline std::string RandomId() {
  thread_local std::random_device source("/dev/urandom");
  return absl::StrFormat("%08x%08x%08x%08x", source(), source(), source(), source());
}

}  // namespace sdm
