#pragma once

#include <cstdint>

namespace sdm {

// A location that a scan found, and its Hamming distance from the cue.
struct Hit {
  uint32_t location;
  int32_t distance;

  bool operator==(const Hit&) const = default;
};

}  // namespace sdm
