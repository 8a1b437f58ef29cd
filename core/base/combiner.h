#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"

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
    std::unique_lock lock(mutex_);
    queue_.push_back(&self);
    self.wake.wait(lock, [&] { return self.served || queue_.front() == &self; });
    if (self.served) return;

    std::vector<Request*> waiting;
    waiting.reserve(queue_.size());
    for (const Waiter* waiter : queue_) waiting.push_back(waiter->request);
    lock.unlock();
    const size_t served = serve(waiting);
    lock.lock();

    for (size_t i = 0; i < served; ++i) {
      queue_.front()->served = true;
      queue_.front()->wake.notify_one();
      queue_.pop_front();
    }
    if (!queue_.empty()) queue_.front()->wake.notify_one();
  }

 private:
  struct Waiter {
    Request* request;
    bool served = false;
    std::condition_variable wake;
  };

  std::mutex mutex_;
  std::deque<Waiter*> queue_;  // Guarded by mutex_, as is each waiter's `served`.
};

}  // namespace sdm
