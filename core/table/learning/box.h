#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/table/types/address.h"

namespace sdm::table {

// A test of one coordinate: low <= coordinate <= high. The default passes every address.
struct Bound {
  uint32_t field = 0;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

// The address of a location, in Jaeckel's selected-coordinate design: it looks at a few
// coordinates, and is selected by the addresses that are within its bounds on all of them.
struct Box {
  static constexpr size_t kMaxBounds = 4;

  std::array<Bound, kMaxBounds> bounds;  // Those past `size` are the default.
  uint32_t size = 0;

  bool Contains(Address address) const {
    for (size_t i = 0; i < size; ++i) {
      const double coordinate = address[bounds[i].field];
      if (coordinate < bounds[i].low || coordinate > bounds[i].high) return false;
    }
    return true;
  }
};

}  // namespace sdm::table
