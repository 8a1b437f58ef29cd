#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "common/mutex.h"

namespace sdm {

// Runs the shards of many callers' jobs on one set of threads. A caller always works on its own
// job, and the workers take turns among the jobs, so a large job never holds up a small one.
//
// Thread-safe. Tasks may call ParallelFor themselves.
class ThreadPool {
 public:
  // `threads` counts the caller: a pool of 1 starts no thread.
  explicit ThreadPool(size_t threads);
  ~ThreadPool();

  size_t threads() const { return workers_.size() + 1; }

  // Calls task(0) to task(count - 1), in any order, and returns when all have returned.
  void ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task);

  // While it lives, its thread counts as busy.
  class Busy {
   public:
    explicit Busy(ThreadPool& pool) : count_(pool.busy_) { ++count_; }
    Busy(const Busy&) = delete;
    ~Busy() { --count_; }

   private:
    std::atomic<size_t>& count_;
  };

  // A hint that a core is idle, so that even a small job would end sooner in shards.
  bool HasSpareThreads() const { return busy_ < threads(); }

 private:
  struct Job;

  void Work();
  // Runs the next task of `job`, releasing mutex_ meanwhile.
  void RunNextTask(Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  CondVar work_arrived_;
  std::deque<Job*> jobs_ ABSL_GUARDED_BY(mutex_);  // Those with tasks not yet started.
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<size_t> arrivals_ = 0;  // Of jobs. Changed under mutex_.
  std::atomic<size_t> busy_ = 0;
  std::vector<std::thread> workers_;
};

}  // namespace sdm
