#pragma once

#include <algorithm>
#include <cassert>
#include <chrono>
#include <deque>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/mutex.h"

namespace sdm {

// Lets concurrent callers share one costly step, such as a disk sync or a pass over a table. The
// caller at the head of the queue serves those that wait behind it, so no thread is dedicated to
// the work and a lone caller is never delayed.
//
// Thread-safe. One group is served at a time, in order of arrival.
template <typename Request>
class Combiner {
 public:
  // Serves the first few of the waiting requests, at least one, and returns how many.
  using Serve = absl::FunctionRef<size_t(std::span<Request* const>)>;

  Combiner() = default;
  // For a step whose cost hardly depends on the size of the group. The head then waits until as
  // many callers have come as were about during the last step, for up to `linger` for each.
  explicit Combiner(std::chrono::microseconds linger) : linger_(linger) {}

  // Returns once `request` has been served, by this caller's `serve` or by another's.
  void Submit(Request& request, Serve serve) {
    Waiter self{.request = &request};
    const MutexLock lock(mutex_);
    queue_.push_back(&self);
    if (queue_.size() == expected_) queue_.front()->wake.NotifyOne();
    while (!self.served && queue_.front() != &self) self.wake.Wait(mutex_);
    if (self.served) return;
    if (queue_.size() < expected_) {
      const auto end = CondVar::Clock::now() + linger_ * (expected_ - 1);
      while (queue_.size() < expected_ && self.wake.WaitUntil(mutex_, end)) continue;
    }

    std::vector<Request*> waiting;
    waiting.reserve(queue_.size());
    for (const Waiter* waiter : queue_) waiting.push_back(waiter->request);
    mutex_.unlock();
    const size_t served = serve(waiting);
    assert(served >= 1 && served <= waiting.size());
    mutex_.lock();

    if (linger_.count() > 0) expected_ = std::min(queue_.size(), kMostExpected);
    for (size_t i = 0; i < served; ++i) {
      queue_.front()->served = true;
      queue_.front()->wake.NotifyOne();
      queue_.pop_front();
    }
    if (!queue_.empty()) queue_.front()->wake.NotifyOne();
  }

 private:
  struct Waiter {
    Request* request;
    bool served = false;  // Guarded by mutex_.
    CondVar wake;
  };

  static constexpr size_t kMostExpected = 16;

  const std::chrono::microseconds linger_{};
  Mutex mutex_;
  std::deque<Waiter*> queue_ ABSL_GUARDED_BY(mutex_);
  size_t expected_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sdm
