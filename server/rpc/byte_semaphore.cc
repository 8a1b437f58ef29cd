#include "server/rpc/byte_semaphore.h"

#include <algorithm>
#include <cassert>

namespace sdm::server {

bool ByteSemaphore::Lease::TryGrowTo(size_t bytes) {
  if (std::min(bytes, semaphore_.capacity_) <= bytes_) return true;
  const MutexLock lock(semaphore_.mutex_);
  return semaphore_.waiters_.empty() && Take(bytes);
}

absl::Status ByteSemaphore::Lease::WaitFor(size_t bytes, const IsCancelled& cancelled) {
  ShrinkTo(0);
  const MutexLock lock(semaphore_.mutex_);
  std::list<Lease*>& waiters = semaphore_.waiters_;
  if (waiters.empty() && Take(bytes)) return absl::OkStatus();
  const auto place = waiters.insert(waiters.end(), this);
  bool gone = false;
  while (!gone && !(place == waiters.begin() && Take(bytes))) {
    if (turn_.WaitFor(semaphore_.mutex_, std::chrono::milliseconds(100))) continue;
    semaphore_.mutex_.unlock();
    gone = cancelled();
    semaphore_.mutex_.lock();
  }
  waiters.erase(place);
  WakeFirstWaiter();
  return gone ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

void ByteSemaphore::Lease::ShrinkTo(size_t bytes) {
  if (bytes >= bytes_) return;
  const MutexLock lock(semaphore_.mutex_);
  Set(bytes);
  WakeFirstWaiter();
}

bool ByteSemaphore::Lease::Take(size_t bytes) {
  bytes = std::min(bytes, semaphore_.capacity_);
  if (semaphore_.taken_ - bytes_ + bytes <= semaphore_.capacity_) {
    Set(bytes);
    return true;
  }
  const Clock::time_point too_early = Clock::now() - semaphore_.patience_;
  const auto stalled = std::ranges::find_if(semaphore_.holders_, [&](const Lease* holder) {
    return holder->awaiting_since_.load() < too_early;
  });
  if (stalled != semaphore_.holders_.end()) (*stalled)->cancel_();
  return false;
}

void ByteSemaphore::Lease::Set(size_t bytes) {
  std::list<Lease*>& holders = semaphore_.holders_;
  if (bytes_ == 0 && bytes > 0) place_ = holders.insert(holders.end(), this);
  if (bytes_ > 0 && bytes == 0) holders.erase(place_);
  semaphore_.taken_ = semaphore_.taken_ - bytes_ + bytes;
  assert(semaphore_.taken_ <= semaphore_.capacity_);
  bytes_ = bytes;
}

void ByteSemaphore::Lease::WakeFirstWaiter() const {
  if (!semaphore_.waiters_.empty()) semaphore_.waiters_.front()->turn_.NotifyOne();
}

}  // namespace sdm::server
