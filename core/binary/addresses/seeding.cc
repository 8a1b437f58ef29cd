#include "core/binary/addresses/seeding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "core/base/random.h"

namespace sdm {
namespace {

// The running sum of the weights of the distances from 0 to the radius.
std::vector<double> CumulativeWeights(const BinaryConfig& config) {
  const uint32_t radius = config.pattern_radius;
  std::vector<double> weights(radius + 1, 1.0);
  for (uint32_t distance = radius; distance > 0; --distance) {
    if (config.scatter == Scatter::kUniform) {
      // Every address in the ball is as likely as any other, so most lie at its rim.
      weights[distance - 1] = weights[distance] * distance / (config.address_bits - distance + 1);
    } else {
      const double deviations = 2.0 * distance / radius;
      weights[distance] = std::exp(-deviations * deviations / 2);
    }
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  return weights;
}

}  // namespace

void SeedAddresses(const BinaryConfig& config, PackedRows patterns, LocationRange range,
                   ThreadPool& pool, StoredAddresses& addresses) {
  const std::vector<double> weights = CumulativeWeights(config);
  pool.ParallelFor(BlocksFor(range.count), [&](size_t block) {
    const size_t first = range.first + block * kBlockLocations;
    const size_t end = std::min<size_t>(first + kBlockLocations, range.end());
    std::vector<uint8_t> address;
    for (size_t location = first; location < end; ++location) {
      const PackedRow pattern = patterns[location * patterns.size() / config.locations];
      Random random(config.seed, kSeedingStream, location);
      auto flips =
          std::lower_bound(weights.begin(), weights.end(), random.Unit() * weights.back()) -
          weights.begin();
      address.assign(pattern.begin(), pattern.end());
      while (flips > 0) {
        const size_t bit = random.Below(config.address_bits);
        if (GetBit(address, bit) != GetBit(pattern, bit)) continue;
        FlipBit(address, bit);
        --flips;
      }
      addresses.SetAddress(location - range.first, address);
    }
  });
}

size_t RemoveRepeats(std::string& patterns, size_t bits) {
  const size_t row_bytes = PackedBytes(bits);
  absl::flat_hash_set<absl::string_view> kept;
  for (size_t at = 0; at < patterns.size(); at += row_bytes) {
    char* const end = &patterns[kept.size() * row_bytes];
    std::memmove(end, &patterns[at], row_bytes);
    kept.emplace(end, row_bytes);
  }
  patterns.resize(kept.size() * row_bytes);
  return kept.size();
}

}  // namespace sdm
