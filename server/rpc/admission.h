#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"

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
  std::mutex mutex_;
  std::condition_variable idle_;
  bool draining_ = false;                                     // Guarded by mutex_.
  size_t calls_ = 0;                                          // Guarded by mutex_.
  absl::flat_hash_map<std::string, size_t> calls_by_memory_;  // Guarded by mutex_.
};

}  // namespace sdm::server
