#pragma once

#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "absl/strings/str_format.h"

namespace sdm {

// 128 bits from the system's random source, as 32 hexadecimal digits. It needs no descriptor.
inline std::string RandomId() {
  std::array<uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) std::abort();  // Linux has had it since 3.17.
  return absl::StrFormat("%016x%016x", bits[0], bits[1]);
}

}  // namespace sdm
