#include "server/memory/budget.h"

#include <algorithm>
#include <cassert>

#include "absl/strings/str_cat.h"
#include "common/byte_size.h"

namespace sdm::server {

absl::Status Reservation::Grow(size_t bytes) {
  size_t reserved = budget_.reserved_;
  do {
    const size_t left = budget_.limit_ - std::min(reserved, budget_.limit_);
    if (bytes > left) {
      return absl::ResourceExhaustedError(
          absl::StrCat("this needs ", ByteSize(bytes), " of RAM, and ", ByteSize(left),
                       " is left of the server's memory budget of ", ByteSize(budget_.limit_),
                       "; ask for less, erase rows, delete a memory or raise --memory-budget"));
    }
  } while (!budget_.reserved_.compare_exchange_weak(reserved, reserved + bytes));
  bytes_ += bytes;
  return absl::OkStatus();
}

absl::Status Reservation::Resize(size_t bytes) {
  if (bytes > bytes_) return Grow(bytes - bytes_);
  Settle(bytes);
  return absl::OkStatus();
}

void Reservation::Settle(size_t bytes) {
  assert(bytes_ <= budget_.reserved_);
  budget_.reserved_ += bytes - bytes_;  // Wraps to a subtraction.
  bytes_ = bytes;
}

}  // namespace sdm::server
