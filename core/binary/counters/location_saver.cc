#include "core/binary/counters/location_saver.h"

#include <algorithm>

namespace sdm {

bool LocationSaver::Preserve(std::span<const uint32_t> locations) {
  const MutexLock lock(mutex_);
  if (out_ == nullptr) return false;
  for (const uint32_t location : locations) {
    if (location < locations_) SaveOnce(location);
  }
  return true;
}

void LocationSaver::Finish() {
  constexpr size_t kBytesPerTurn = 256 << 10;
  const size_t per_turn = kBytesPerTurn / record_bytes_;
  for (size_t first = 0; first < locations_; first += per_turn) {
    const MutexLock lock(mutex_);
    if (!out_->status().ok()) break;
    const size_t last = std::min(locations_, first + per_turn);
    for (size_t location = first; location < last; ++location) SaveOnce(location);
  }
  const MutexLock lock(mutex_);
  out_ = nullptr;
}

void LocationSaver::SaveOnce(uint32_t location) {
  if (saved_[location]) return;
  saved_[location] = true;
  save_(location, *out_);
}

}  // namespace sdm
