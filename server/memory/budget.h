#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"

namespace sdm::server {

// The RAM that all memories together may take. Thread-safe.
class Budget {
 public:
  explicit Budget(size_t limit) : limit_(limit) {}

  size_t limit() const { return limit_; }
  size_t reserved() const { return reserved_; }

 private:
  friend class Reservation;

  const size_t limit_;
  std::atomic<size_t> reserved_ = 0;
};

// A part of a budget, given back on destruction. Not thread-safe.
class Reservation {
 public:
  explicit Reservation(Budget& budget) : budget_(budget) {}
  Reservation(Reservation&& other) noexcept
      : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Reservation() { Settle(0); }

  Budget& budget() const { return budget_; }

  // RESOURCE_EXHAUSTED, with the figures, if the budget has less left.
  absl::Status Grow(size_t bytes);
  // As Grow, or gives back the excess.
  absl::Status Resize(size_t bytes);
  // Sets the size to what is really in use, whatever the limit.
  void Settle(size_t bytes);

 private:
  Budget& budget_;
  size_t bytes_ = 0;
};

}  // namespace sdm::server
