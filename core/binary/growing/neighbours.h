#pragma once

#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/binary/growing/grown_locations.h"
#include "core/binary/kernels/hit.h"

namespace sdm {

// The most locations that a read weighs.
inline constexpr size_t kMaxNeighbours = 32;

// Random rows of so many bits next to never lie this near each other: it is five deviations.
int ChanceRadius(size_t bits);

// For each cue, its `wanted` nearest locations, and as many more as lie within the chance radius,
// up to kMaxNeighbours. They are exact, with ties to the lower location, and in the locations'
// order.
std::vector<std::vector<Hit>> FindNeighbours(const GrownLocations& table, std::span<const Cue> cues,
                                             size_t wanted, ThreadPool& pool);

}  // namespace sdm
