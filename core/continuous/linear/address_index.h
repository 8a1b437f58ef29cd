#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/continuous/kernels/real_kernels.h"

namespace sdm {

struct Neighbour {
  float squared_distance;
  uint32_t index;

  friend auto operator<=>(const Neighbour&, const Neighbour&) = default;
};

// Finds the nearest of a set of points exactly, by a scan. Coordinates lie within ±1e12.
class AddressIndex {
 public:
  AddressIndex(size_t width, size_t capacity, ThreadPool& pool);

  // Replaces a point, or adds the next one.
  void Set(size_t index, std::span<const float> point);

  // The `count` nearest points, at most 64, nearest first. Ties go to the lower index.
  std::vector<Neighbour> Nearest(std::span<const float> query, size_t count) const;

 private:
  // Measures the places from `first` to `end`, well enough to find the `count` nearest.
  void Scan(std::span<const float> query, size_t count, size_t first, size_t end, float* distances,
            float* minima) const;

  const size_t width_;
  ThreadPool& pool_;
  size_t size_ = 0;
  std::vector<real::TileRun> tiles_;
};

}  // namespace sdm
