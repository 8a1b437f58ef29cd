#pragma once

#include <chrono>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "common/mutex.h"

namespace sdm::server {

// Bounds the calls in flight. One memory may take only three quarters of them, so that calls that
// queue behind its huge batch leave room for those to other memories. Thread-safe.
class Admission {
 public:
  explicit Admission(size_t max_calls) : max_calls_(max_calls) {}

  // RESOURCE_EXHAUSTED, at once, if there is no room. Follow each success with Leave.
  absl::Status Enter(const std::string& memory_name);
  void Leave(const std::string& memory_name);

  // Makes Enter answer UNAVAILABLE, and waits up to `patience` for the calls in flight to leave.
  void Drain(std::chrono::seconds patience);

 private:
  const size_t max_calls_;
  Mutex mutex_;
  CondVar idle_;
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  size_t calls_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, size_t> calls_by_memory_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm::server
