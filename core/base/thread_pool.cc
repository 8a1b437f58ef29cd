#include "core/base/thread_pool.h"

#include <algorithm>
#include <chrono>

namespace sdm {
namespace {

// Gives `done` about as long to come true as it takes to sleep and be woken, with `lock` released.
void LingerUntil(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> done) {
  if (done()) return;
  lock.unlock();
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(60);
  while (!done() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
  lock.lock();
}

}  // namespace

// Lives on its caller's stack. The counts change under the pool's mutex.
struct ThreadPool::Job {
  absl::FunctionRef<void(size_t)> task;
  size_t count;
  size_t started = 0;
  std::atomic<size_t> finished = 0;
  std::condition_variable all_finished;
};

ThreadPool::ThreadPool(size_t threads) {
  for (size_t i = 1; i < threads; ++i) workers_.emplace_back([this] { Work(); });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::ParallelFor(size_t count, absl::FunctionRef<void(size_t)> task) {
  if (count <= 1 || workers_.empty()) {
    for (size_t i = 0; i < count; ++i) task(i);
    return;
  }
  Job job{.task = task, .count = count};
  std::unique_lock lock(mutex_);
  jobs_.push_front(&job);
  ++arrivals_;
  for (size_t i = 1; i < std::min(count, threads()); ++i) work_arrived_.notify_one();
  while (job.started < count) RunNextTask(job, lock);
  const auto finished = [&] { return job.finished == count; };
  LingerUntil(lock, finished);
  job.all_finished.wait(lock, finished);
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    // One job often follows another at once, as a read's votes follow its scan.
    if (jobs_.empty())
      LingerUntil(lock, [this, seen = arrivals_.load()] { return arrivals_ != seen; });
    work_arrived_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    Job* job = jobs_.front();
    jobs_.pop_front();
    jobs_.push_back(job);
    const Busy busy(*this);
    RunNextTask(*job, lock);
  }
}

void ThreadPool::RunNextTask(Job& job, std::unique_lock<std::mutex>& lock) {
  const size_t index = job.started++;
  if (job.started == job.count) std::erase(jobs_, &job);
  lock.unlock();
  job.task(index);
  lock.lock();
  if (++job.finished == job.count) job.all_finished.notify_one();
}

}  // namespace sdm
