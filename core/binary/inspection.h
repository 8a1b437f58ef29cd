#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/binary/binary_memory.h"

// Views of a binary memory's inside. They use only its const methods.
namespace sdm {

// Sums over locations. Those of a split memory's parts add up.
struct Usage {
  Usage& operator+=(const Usage& other);
  uint64_t DefaultMinWrites() const;

  double used_locations = 0;
  double writes = 0;
  double squared_writes = 0;
  uint64_t most_writes = 0;
};

Usage MeasureUsage(const CounterStore& counters);

struct BinaryStats {
  uint64_t writes = 0;
  uint64_t unstored_rows = 0;  // Those that selected no location.
  double mean_selected = 0;
  double unused_share = 0;
  // The variance of the locations' write counts over their mean: about 1 when writes fall evenly.
  double load_skew = 0;
  uint64_t busiest_location_writes = 0;
  uint64_t estimated_capacity = 0;
};

BinaryStats MeasureStats(const BinaryMemory& memory);
BinaryStats MeasureStats(const BinaryConfig& config, const WriteTotals& totals, const Usage& usage);

// The size of the widest counters: 1, 2, 4 or 8.
size_t WidestCounterBytes(const BinaryMemory& memory);

struct InformativeLocation {
  uint32_t location;
  uint64_t writes;
  double probability;        // That the data bit is one, given that the location is selected.
  double informative_share;  // Rogers' r.
  double weight;             // r / (1 - r)^2.
};

bool IsMoreInformative(const InformativeLocation& a, const InformativeLocation& b);

// The `count` locations with the highest r for `data_bit`, best first, of those with `min_writes`.
// That is by default half the mean of the written ones, since a single write always looks certain.
absl::StatusOr<std::vector<InformativeLocation>> MostInformativeLocations(
    const BinaryMemory& memory, uint32_t data_bit, size_t count,
    std::optional<uint64_t> min_writes);

}  // namespace sdm
