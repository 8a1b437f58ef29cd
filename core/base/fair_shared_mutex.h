#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace sdm {

// A reader-writer lock that admits callers in their order of arrival, so that neither side can
// starve the other. glibc's std::shared_mutex lets a stream of readers shut writers out for ever.
//
// Works with std::lock_guard and std::shared_lock. Not recursive.
class FairSharedMutex {
 public:
  void lock() {
    std::unique_lock lock(mutex_);
    const uint64_t ahead = arrived_++;
    ++writers_arrived_;
    writer_turn_.wait(lock, [&] { return left_ == ahead; });
  }

  void unlock() {
    const std::lock_guard lock(mutex_);
    ++left_;
    ++writers_left_;
    reader_turn_.notify_all();
    writer_turn_.notify_all();
  }

  void lock_shared() {
    std::unique_lock lock(mutex_);
    ++arrived_;
    const uint64_t writers_ahead = writers_arrived_;
    reader_turn_.wait(lock, [&] { return writers_left_ == writers_ahead; });
  }

  void unlock_shared() {
    const std::lock_guard lock(mutex_);
    ++left_;
    writer_turn_.notify_all();
  }

 private:
  std::mutex mutex_;  // Guards the four counts.
  std::condition_variable reader_turn_;
  std::condition_variable writer_turn_;
  uint64_t arrived_ = 0;
  uint64_t left_ = 0;
  uint64_t writers_arrived_ = 0;
  uint64_t writers_left_ = 0;
};

}  // namespace sdm
