#pragma once

#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/binary/addresses/shared_pass.h"
#include "core/binary/growing/grown_locations.h"
#include "core/binary/kernels/hit.h"

namespace sdm {

// The most locations that a read weighs.
inline constexpr size_t kMaxNeighbours = 32;

// Random rows of so many bits next to never lie this near each other: it is five deviations.
int ChanceRadius(size_t bits);

// Finds the locations nearest to cues. Thread-safe, while the table does not change.
class NeighbourSearch {
 public:
  // The arguments must outlive the search.
  NeighbourSearch(const GrownLocations& table, ThreadPool& pool) : table_(table), pool_(pool) {}

  // For each cue, its `wanted` nearest locations, and as many more as lie within the chance radius,
  // up to kMaxNeighbours. They are exact, with ties to the lower location, and in the locations'
  // order.
  std::vector<std::vector<Hit>> Find(std::span<const Cue> cues, size_t wanted) const;

 private:
  struct Lookup {
    Cue cue;
    size_t wanted;
    std::vector<Hit>* hits;
  };

  void Scan(const std::vector<Lookup*>& lookups) const;

  const GrownLocations& table_;
  ThreadPool& pool_;
  mutable SharedPass<Lookup> shared_pass_;
};

}  // namespace sdm
