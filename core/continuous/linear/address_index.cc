#include "core/continuous/linear/address_index.h"

#include <algorithm>
#include <limits>
#include <memory>

namespace sdm {
namespace {

using real::kTileSize;

// Fills the unused places of the last tile: farther from any query than any point is.
constexpr float kNowhere = 1e16;
// A smaller shard is scanned sooner than another thread wakes.
constexpr size_t kLeastShardValues = 1 << 19;
// How much is scanned before the bound that cuts distances short is tightened.
constexpr size_t kValuesPerBound = 1 << 16;

}  // namespace

AddressIndex::AddressIndex(size_t width, size_t capacity, ThreadPool& pool)
    : width_(width), pool_(pool) {
  tiles_.reserve((capacity / kTileSize + 1) * width);
}

void AddressIndex::Set(size_t index, std::span<const float> point) {
  if (index == size_ && size_++ % kTileSize == 0) {
    real::TileRun unused;
    std::ranges::fill(unused.values, kNowhere);
    tiles_.resize(tiles_.size() + width_, unused);
  }
  real::TileRun* tile = &tiles_[index / kTileSize * width_];
  for (size_t i = 0; i < width_; ++i) tile[i].values[index % kTileSize] = point[i];
}

// Each minimum belongs to another point, so `count` points lie within the one of that rank.
void AddressIndex::Scan(std::span<const float> query, size_t count, size_t first, size_t end,
                        float* distances, float* minima) const {
  const size_t stride = (1 + kValuesPerBound / width_ / kTileSize) * kTileSize;
  float bound = std::numeric_limits<float>::max();
  for (size_t at = first; at < end; at += stride) {
    if (at > first) bound = real::ValueOfRank(minima, count - 1);
    real::ScanTiles(&tiles_[at / kTileSize * width_], query, bound,
                    {distances + at, std::min(stride, end - at)}, minima);
  }
}

std::vector<Neighbour> AddressIndex::Nearest(std::span<const float> query, size_t count) const {
  count = std::min(count, size_);
  if (count == 0) return {};
  const size_t places = tiles_.size() / width_ * kTileSize;
  const auto distances = std::make_unique_for_overwrite<float[]>(places);
  const size_t shards = std::clamp<size_t>(places * width_ / kLeastShardValues, 1, pool_.threads());
  std::vector<float> minima(shards * kTileSize, std::numeric_limits<float>::max());
  const auto start = [&](size_t shard) { return places / kTileSize * shard / shards * kTileSize; };
  pool_.ParallelFor(shards, [&](size_t shard) {
    Scan(query, count, start(shard), start(shard + 1), distances.get(), &minima[shard * kTileSize]);
  });
  for (size_t i = kTileSize; i < minima.size(); ++i) {
    minima[i % kTileSize] = std::min(minima[i % kTileSize], minima[i]);
  }

  const float bound = real::ValueOfRank(minima.data(), count - 1);
  const auto indices = std::make_unique_for_overwrite<uint32_t[]>(places);
  std::vector<Neighbour> nearest(real::FindAtMost({distances.get(), places}, bound, indices.get()));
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
