#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sdm {

// A location that a scan found, and its Hamming distance from the cue.
struct Hit {
  uint32_t location;
  int32_t distance;

  bool operator==(const Hit&) const = default;
};

// One cue's hits so far. Its owner may tighten the radius as they come in.
struct Search {
  int radius;
  std::vector<Hit> hits;
};

// Keeps the `count` nearest hits, in order and with ties to the lower location, and returns the
// distance of the farthest. There are at least that many.
int KeepNearest(size_t count, std::vector<Hit>& hits);

}  // namespace sdm
