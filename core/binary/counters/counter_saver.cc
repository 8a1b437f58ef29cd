#include "core/binary/counters/counter_saver.h"

#include <algorithm>
#include <mutex>

namespace sdm {

bool CounterSaver::Preserve(std::span<const uint32_t> locations) {
  const std::lock_guard lock(mutex_);
  if (out_ == nullptr) return false;
  for (const uint32_t location : locations) SaveOnce(location);
  return true;
}

void CounterSaver::Finish() {
  constexpr size_t kBytesPerTurn = 256 << 10;
  const auto per_turn = static_cast<uint32_t>(kBytesPerTurn / store_.row_length());
  for (uint32_t first = 0; first < store_.locations(); first += per_turn) {
    const std::lock_guard lock(mutex_);
    if (!out_->status().ok()) break;
    const uint32_t last = std::min(store_.locations(), first + per_turn);
    for (uint32_t location = first; location < last; ++location) SaveOnce(location);
  }
  const std::lock_guard lock(mutex_);
  CounterStore::SaveEnd(*out_);
  out_ = nullptr;
}

void CounterSaver::SaveOnce(uint32_t location) {
  if (saved_[location]) return;
  saved_[location] = true;
  store_.SaveLocation(location, *out_);
}

}  // namespace sdm
