#include "core/base/thread_pool.h"

#include <algorithm>
#include <cassert>
#include <chrono>

namespace sdm {
namespace {

// Gives `done` about as long to come true as it takes to sleep and be woken, with `mutex` released.
void LingerUntil(Mutex& mutex, absl::FunctionRef<bool()> done)
    ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
  if (done()) return;
  mutex.unlock();
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(60);
  while (!done() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  mutex.lock();
}

}  // namespace

// Lives on its caller's stack. The counts change under the pool's mutex.
struct ThreadPool::Job {
  absl::FunctionRef<void(size_t)> task;
  size_t count;
  size_t started = 0;
  std::atomic<size_t> finished = 0;
  CondVar all_finished;
};

ThreadPool::ThreadPool(size_t threads) {
  for (size_t i = 1; i < threads; ++i) workers_.emplace_back([this] { Work(); });
}

ThreadPool::~ThreadPool() {
  {
    const MutexLock lock(mutex_);
    assert(jobs_.empty());
    stopping_ = true;
  }
  work_arrived_.NotifyAll();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task) {
  if (count <= 1 || workers_.empty()) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Job job{.task = task, .count = count};
  const MutexLock lock(mutex_);
  jobs_.push_front(&job);
  ++arrivals_;
  for (size_t i = 1; i < std::min(count, threads()); ++i) work_arrived_.NotifyOne();
  while (job.started < count) RunNextTask(job);
  const auto finished = [&] { return job.finished == count; };
  LingerUntil(mutex_, finished);
  while (!finished()) job.all_finished.Wait(mutex_);
}

void ThreadPool::Work() {
  const MutexLock lock(mutex_);
  while (true) {
    // One job often follows another at once, as a read's votes follow its scan.
    if (jobs_.empty())
      LingerUntil(mutex_, [this, seen = arrivals_.load()] { return arrivals_ != seen; });
    while (!stopping_ && jobs_.empty()) work_arrived_.Wait(mutex_);
    if (stopping_) return;
    Job* job = jobs_.front();
    jobs_.pop_front();
    jobs_.push_back(job);
    const Busy busy(*this);
    RunNextTask(*job);
  }
}

void ThreadPool::RunNextTask(Job& job) {
  assert(job.started < job.count);
  const size_t index = job.started++;
  if (job.started == job.count) std::erase(jobs_, &job);
  mutex_.unlock();
  job.task(index);
  mutex_.lock();
  if (++job.finished == job.count) job.all_finished.NotifyOne();
}

}  // namespace sdm
