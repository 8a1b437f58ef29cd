#include "core/continuous/linear/address_index.h"

#include <algorithm>
#include <limits>
#include <memory>

#include "core/continuous/kernels.h"

namespace sdm {
namespace {

using real::kTileSize;

// Fills the unused places of the last tile: farther from any query than any point is.
constexpr float kNowhere = 1e16;
// A smaller shard is scanned sooner than another thread wakes.
constexpr size_t kLeastShardValues = 1 << 19;

}  // namespace

AddressIndex::AddressIndex(size_t width, size_t capacity, ThreadPool& pool)
    : width_(width), pool_(pool) {
  tiles_.reserve((capacity + kTileSize) * width);
}

void AddressIndex::Set(size_t index, std::span<const float> point) {
  if (index == size_ && size_++ % kTileSize == 0) {
    tiles_.resize(tiles_.size() + kTileSize * width_, kNowhere);
  }
  float* place = &tiles_[index / kTileSize * kTileSize * width_ + index % kTileSize];
  for (size_t i = 0; i < width_; ++i) place[i * kTileSize] = point[i];
}

std::vector<Neighbor> AddressIndex::Nearest(std::span<const float> query, size_t count) const {
  count = std::min(count, size_);
  if (count == 0) return {};
  const size_t places = tiles_.size() / width_;
  const auto distances = std::make_unique_for_overwrite<float[]>(places);
  const size_t shards = std::clamp<size_t>(tiles_.size() / kLeastShardValues, 1, pool_.threads());
  std::vector<float> minima(shards * kTileSize, std::numeric_limits<float>::max());
  pool_.ParallelFor(shards, [&](size_t shard) {
    const size_t first = places / kTileSize * shard / shards * kTileSize;
    const size_t end = places / kTileSize * (shard + 1) / shards * kTileSize;
    real::ScanTiles(tiles_.data() + first * width_, query, {distances.get() + first, end - first},
                    &minima[shard * kTileSize]);
  });

  // Each minimum belongs to another point, so `count` points lie within this bound, and few more.
  std::ranges::nth_element(minima, minima.begin() + count - 1);
  const auto indices = std::make_unique_for_overwrite<uint32_t[]>(places);
  std::vector<Neighbor> nearest(
      real::FindAtMost({distances.get(), places}, minima[count - 1], indices.get()));
  for (size_t i = 0; i < nearest.size(); ++i) nearest[i] = {distances[indices[i]], indices[i]};
  if (nearest.size() > 2 * kTileSize) {
    std::ranges::nth_element(nearest, nearest.begin() + count);
    nearest.resize(count);
  }
  std::ranges::sort(nearest);
  nearest.resize(count);
  return nearest;
}

}  // namespace sdm
