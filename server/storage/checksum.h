#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

#include "absl/strings/string_view.h"

namespace sdm::server {

// XXH3 of each part in turn, seeded with the result so far.
uint64_t Checksum(std::initializer_list<absl::string_view> parts, uint64_t seed = 0);

using Fingerprint = std::pair<uint64_t, uint64_t>;

// XXH3's 128 bits: enough to stand in for the text.
Fingerprint FingerprintOf(absl::string_view text);

template <typename T>
absl::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace sdm::server
