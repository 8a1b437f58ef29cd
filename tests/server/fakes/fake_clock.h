#pragma once

#include <atomic>

#include "server/process/wall_clock.h"

namespace sdm::server {

// Time passes only when someone sleeps, and a sleep returns at once.
class FakeClock final : public WallClock {
 public:
  absl::Time Now() const override { return absl::FromUnixNanos(nanos_); }
  void SleepFor(absl::Duration duration) override { nanos_ += absl::ToInt64Nanoseconds(duration); }

 private:
  std::atomic<int64_t> nanos_ = absl::ToUnixNanos(absl::FromUnixSeconds(1'700'000'000));
};

}  // namespace sdm::server
