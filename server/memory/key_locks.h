#pragma once

#include <set>
#include <string>

#include "absl/strings/string_view.h"
#include "common/mutex.h"

namespace sdm::server {

// A lock for each key, such as a memory's name or id. Thread-safe.
class KeyLocks {
 public:
  // Waits up to `timeout` for the key. It is true if it got it.
  class Lock {
   public:
    Lock(KeyLocks& locks, absl::string_view key, std::chrono::seconds timeout = {})
        : locks_(locks), key_(key) {
      const auto deadline = CondVar::Clock::now() + timeout;
      const MutexLock lock(locks_.mutex_);
      do {
        held_ = locks_.held_.insert(key_).second;
      } while (!held_ && locks_.released_.WaitUntil(locks_.mutex_, deadline));
    }
    Lock(const Lock&) = delete;

    ~Lock() {
      const MutexLock lock(locks_.mutex_);
      if (held_) locks_.held_.erase(key_);
      locks_.released_.NotifyAll();
    }

    explicit operator bool() const { return held_; }

   private:
    KeyLocks& locks_;
    const std::string key_;
    bool held_;
  };

  std::set<std::string> Held() const {
    const MutexLock lock(mutex_);
    return held_;
  }

 private:
  mutable Mutex mutex_;
  CondVar released_;
  std::set<std::string> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm::server
