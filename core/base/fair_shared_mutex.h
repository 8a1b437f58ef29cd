#pragma once

#include <cstdint>

#include "common/mutex.h"

namespace sdm {

// A reader-writer lock that admits callers in their order of arrival, so that neither side can
// starve the other. glibc's std::shared_mutex lets a stream of readers shut writers out for ever.
//
// Not recursive.
class ABSL_LOCKABLE FairSharedMutex {
 public:
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    const uint64_t ahead = arrived_++;
    ++writers_arrived_;
    while (left_ != ahead) writer_turn_.Wait(mutex_);
  }

  void unlock() ABSL_UNLOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    ++left_;
    ++writers_left_;
    reader_turn_.NotifyAll();
    writer_turn_.NotifyAll();
  }

  void lock_shared() ABSL_SHARED_LOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    ++arrived_;
    const uint64_t writers_ahead = writers_arrived_;
    while (writers_left_ != writers_ahead) reader_turn_.Wait(mutex_);
  }

  void unlock_shared() ABSL_UNLOCK_FUNCTION() {
    const MutexLock lock(mutex_);
    ++left_;
    writer_turn_.NotifyAll();
  }

 private:
  Mutex mutex_;
  CondVar reader_turn_;
  CondVar writer_turn_;
  uint64_t arrived_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t left_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t writers_arrived_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t writers_left_ ABSL_GUARDED_BY(mutex_) = 0;
};

class ABSL_SCOPED_LOCKABLE ReaderMutexLock {
 public:
  explicit ReaderMutexLock(FairSharedMutex& mutex) ABSL_SHARED_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    mutex_.lock_shared();
  }
  ReaderMutexLock(const ReaderMutexLock&) = delete;
  ~ReaderMutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock_shared(); }

 private:
  FairSharedMutex& mutex_;
};

}  // namespace sdm
