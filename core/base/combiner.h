#pragma once

#include <cassert>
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

  // Returns once `request` has been served, by this caller's `serve` or by another's.
  void Submit(Request& request, Serve serve) {
    Waiter self{.request = &request};
    const MutexLock lock(mutex_);
    queue_.push_back(&self);
    while (!self.served && queue_.front() != &self) self.wake.Wait(mutex_);
    if (self.served) return;

    std::vector<Request*> waiting;
    waiting.reserve(queue_.size());
    for (const Waiter* waiter : queue_) waiting.push_back(waiter->request);
    mutex_.unlock();
    const size_t served = serve(waiting);
    assert(served >= 1 && served <= waiting.size());
    mutex_.lock();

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

  Mutex mutex_;
  std::deque<Waiter*> queue_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm
