#pragma once

#include <functional>
#include <thread>

#include "absl/time/time.h"
#include "common/mutex.h"

namespace sdm::server {

// A thread that runs a task again and again, with a pause in between. Only Wake is thread-safe.
class PeriodicThread {
 public:
  ~PeriodicThread() { Stop(); }

  void Start(absl::Duration pause, std::function<void()> task) {
    thread_ = std::jthread([this, pause, task = std::move(task)](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        task();
        const auto end = CondVar::Clock::now() + absl::ToChronoNanoseconds(pause);
        const MutexLock lock(mutex_);
        while (!woken_ && wake_.WaitUntil(mutex_, end)) continue;
        woken_ = false;
      }
    });
  }

  // Cuts the present pause short, or else the next.
  void Wake() {
    const MutexLock lock(mutex_);
    woken_ = true;
    wake_.NotifyOne();
  }

  // Waits for a run in progress.
  void Stop() {
    thread_.request_stop();
    Wake();
    thread_ = {};
  }

 private:
  Mutex mutex_;
  CondVar wake_;
  bool woken_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace sdm::server
