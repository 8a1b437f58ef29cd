#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "absl/time/time.h"

namespace sdm::server {

// A thread that runs `task` again and again, with `pause` in between, until it is destroyed.
inline std::jthread Repeat(absl::Duration pause, std::function<void()> task) {
  return std::jthread([pause, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
      task();
      never.wait_for(lock, stop, absl::ToChronoMilliseconds(pause), [] { return false; });
    }
  });
}

}  // namespace sdm::server
