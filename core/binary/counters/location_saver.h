#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/fair_shared_mutex.h"
#include "core/base/state_io.h"

namespace sdm {

// Saves locations as they were at one moment, while writes go on and without a copy in RAM. One
// thread works through them; a writer first saves, out of turn, those that it is about to change.
//
// Thread-safe.
class LocationSaver {
 public:
  // Writes one location's record, of about `record_bytes`, to `out`.
  using Save = std::function<void(uint32_t location, StateWriter& out)>;

  // `out` and whatever `save` reads must stay valid until Finish returns.
  LocationSaver(uint32_t locations, size_t record_bytes, Save save, StateWriter& out)
      : locations_(locations),
        record_bytes_(record_bytes),
        save_(std::move(save)),
        out_(&out),
        saved_(locations) {}

  // Call before changing `locations`. Those that are newer than the save are passed over. Returns
  // false once the save is over.
  bool Preserve(std::span<const uint32_t> locations);

  // Saves all the rest. Then `out` is the caller's again.
  void Finish();

 private:
  void SaveOnce(uint32_t location) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t locations_;
  const size_t record_bytes_;
  const Save save_;
  FairSharedMutex mutex_;  // Fair, or Finish would take it back before a writer woke up.
  StateWriter* out_ ABSL_GUARDED_BY(mutex_);  // Null when finished.
  std::vector<bool> saved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm
