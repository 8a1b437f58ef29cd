#include "server/storage/checksum.h"

#include <xxhash.h>

namespace sdm::server {

uint64_t Checksum(std::initializer_list<absl::string_view> parts, uint64_t seed) {
  for (const absl::string_view part : parts) {
    seed = XXH3_64bits_withSeed(part.data(), part.size(), seed);
  }
  return seed;
}

Fingerprint FingerprintOf(absl::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

}  // namespace sdm::server
