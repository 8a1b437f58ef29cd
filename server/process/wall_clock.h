#pragma once

#include "absl/time/clock.h"

namespace sdm::server {

// The system's time. Tests override it. Thread-safe.
class WallClock {
 public:
  static WallClock& System() {
    static WallClock clock;
    return clock;
  }

  virtual ~WallClock() = default;
  virtual absl::Time Now() const { return absl::Now(); }
  virtual void SleepFor(absl::Duration duration) { absl::SleepFor(duration); }
};

}  // namespace sdm::server
