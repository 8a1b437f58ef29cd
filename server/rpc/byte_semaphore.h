#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>

#include "absl/status/status.h"
#include "common/mutex.h"
#include "core/base/cancellation.h"

namespace sdm::server {

// RAM that calls take in their order of arrival. Thread-safe.
class ByteSemaphore {
 public:
  using Clock = std::chrono::steady_clock;
  class Lease;

  // While bytes are short, a holder whose client has kept it waiting for `patience` is cancelled.
  explicit ByteSemaphore(size_t capacity, Clock::duration patience = std::chrono::seconds(10))
      : capacity_(capacity), patience_(patience) {}

  size_t capacity() const { return capacity_; }

 private:
  const size_t capacity_;
  const Clock::duration patience_;
  Mutex mutex_;
  size_t taken_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<Lease*> holders_ ABSL_GUARDED_BY(mutex_);
  std::list<Lease*> waiters_ ABSL_GUARDED_BY(mutex_);
};

// One call's bytes, given back on destruction. To ask for more than the capacity is to ask for all
// of it. Not thread-safe.
class ByteSemaphore::Lease {
 public:
  // `cancel` ends the call. It runs on another call's thread, and must not block.
  Lease(ByteSemaphore& semaphore, std::function<void()> cancel)
      : semaphore_(semaphore), cancel_(std::move(cancel)) {}
  Lease(const Lease&) = delete;
  ~Lease() { ShrinkTo(0); }

  // False if it would have to wait to hold `bytes`.
  bool TryGrowTo(size_t bytes);
  // Gives up what it holds, so that waiters cannot block each other, and waits for `bytes`.
  absl::Status WaitFor(size_t bytes, const IsCancelled& cancelled);
  void ShrinkTo(size_t bytes);

  // Runs `transfer`, which lasts as long as the client likes, and returns its result.
  auto AwaitClient(auto transfer) {
    awaiting_since_ = Clock::now();
    auto result = transfer();
    awaiting_since_ = Clock::time_point::max();
    return result;
  }

 private:
  bool Take(size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(semaphore_.mutex_);
  void Set(size_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(semaphore_.mutex_);
  void WakeFirstWaiter() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(semaphore_.mutex_);

  ByteSemaphore& semaphore_;
  const std::function<void()> cancel_;
  size_t bytes_ = 0;
  std::list<Lease*>::iterator place_;  // Among the holders, if there are bytes.
  CondVar turn_;
  std::atomic<Clock::time_point> awaiting_since_ = Clock::time_point::max();
};

}  // namespace sdm::server
