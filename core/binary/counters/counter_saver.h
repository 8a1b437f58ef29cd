#pragma once

#include <span>
#include <vector>

#include "core/base/fair_shared_mutex.h"
#include "core/base/state_io.h"
#include "core/binary/counters/counter_store.h"

namespace sdm {

// Saves a store as it was at one moment, while writes go on and without a copy in RAM. One thread
// works through the locations; a writer first saves, out of turn, those that it is about to change.
//
// Thread-safe.
class CounterSaver {
 public:
  // `store` and `out` must stay valid until Finish returns.
  CounterSaver(const CounterStore& store, StateWriter& out)
      : store_(store), out_(&out), saved_(store.locations()) {}

  // Call before changing `locations`. Returns false once the save is over.
  bool Preserve(std::span<const uint32_t> locations);

  // Saves all the rest.
  void Finish();

 private:
  void SaveOnce(uint32_t location);

  const CounterStore& store_;
  FairSharedMutex mutex_;    // Fair, or Finish would take it back before a writer woke up.
  StateWriter* out_;         // Null when finished. Guarded by mutex_.
  std::vector<bool> saved_;  // Guarded by mutex_.
};

}  // namespace sdm
