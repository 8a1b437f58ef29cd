#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/binary/binary_memory.h"

// Views of a binary memory's inside. They use only its const methods.
namespace sdm {

// Sums over locations. Those of a split memory's parts add up.
struct Usage {
  Usage& operator+=(const Usage& other);
  // The variance of the write counts of so many locations, over their mean: about 1 when writes
  // fall evenly. There must be a write.
  double Skew(double locations) const { return squared_writes / writes - writes / locations; }

  double used_locations = 0;
  double writes = 0;
  double squared_writes = 0;
  uint64_t most_writes = 0;
  size_t counter_bytes = 1;  // What the widest counters take in an export: 1, 2, 4 or 8.
};

Usage MeasureUsage(const CounterStore& counters);

struct InformativeLocation {
  uint32_t location;
  uint64_t writes;
  double probability;        // That the data bit is one, given that the location is selected.
  double informative_share;  // Rogers' r.
  double weight;             // r / (1 - r)^2.
};

bool IsMoreInformative(const InformativeLocation& a, const InformativeLocation& b);

// The `count` locations with the highest r for `data_bit`, best first, of those with `min_writes`.
absl::StatusOr<std::vector<InformativeLocation>> MostInformativeLocations(
    const BinaryMemory& memory, uint32_t data_bit, size_t count, uint64_t min_writes);

}  // namespace sdm
