#include "server/rpc/admission.h"

#include <cassert>

#include "absl/strings/str_cat.h"

namespace sdm::server {

absl::Status Admission::Enter(const std::string& memory_name) {
  const MutexLock lock(mutex_);
  if (draining_) return absl::UnavailableError("it is stopping");
  if (calls_ >= max_calls_) {
    return absl::ResourceExhaustedError(absl::StrCat("the server is busy with its limit of ",
                                                     max_calls_, " calls; try again soon"));
  }
  size_t& memory_calls = calls_by_memory_[memory_name];
  if (memory_calls >= max_calls_ - max_calls_ / 4) {
    return absl::ResourceExhaustedError(absl::StrCat("this memory is busy with its limit of ",
                                                     memory_calls, " calls; try again soon"));
  }
  ++memory_calls;
  ++calls_;
  return absl::OkStatus();
}

void Admission::Leave(const std::string& memory_name) {
  const MutexLock lock(mutex_);
  assert(calls_by_memory_.contains(memory_name));
  if (--calls_ == 0) idle_.NotifyAll();
  if (--calls_by_memory_[memory_name] == 0) calls_by_memory_.erase(memory_name);
}

void Admission::Drain(std::chrono::seconds patience) {
  const auto deadline = CondVar::Clock::now() + patience;
  const MutexLock lock(mutex_);
  draining_ = true;
  while (calls_ > 0 && idle_.WaitUntil(mutex_, deadline)) continue;
}

}  // namespace sdm::server
