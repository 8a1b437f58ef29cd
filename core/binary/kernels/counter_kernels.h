#pragma once

#include <cstdint>
#include <span>

// Operations on one location's row of counters.
namespace sdm {

// Rows are padded with zero counters to a multiple of this, so kernels have no remainder to handle.
inline constexpr size_t kRowAlignment = 64;

constexpr size_t PaddedLength(size_t bits) {
  return (bits + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

// The signed counters of one location, each of 1, 2, 4 or 8 bytes.
struct CounterRow {
  void* counters;
  size_t counter_bytes;
  size_t length;

  // Calls `visitor` with the counters as a span of their own type.
  template <typename Visitor>
  auto Visit(Visitor visitor) const {
    switch (counter_bytes) {
      case 1:
        return visitor(std::span(static_cast<int8_t*>(counters), length));
      case 2:
        return visitor(std::span(static_cast<int16_t*>(counters), length));
      case 4:
        return visitor(std::span(static_cast<int32_t*>(counters), length));
      default:
        return visitor(std::span(static_cast<int64_t*>(counters), length));
    }
  }

  int64_t operator[](size_t bit) const {
    return Visit([bit](auto row) -> int64_t { return row[bit]; });
  }
};

// Adds a step of -1, 0 or 1 to each counter. The caller has made sure that none overflows. Fetches
// the `upcoming` 8-bit row meanwhile, a line at a time, since a burst of prefetches stalls.
void AddSteps(CounterRow row, const int8_t* steps, const int8_t* upcoming);

// The same, `times` over.
void AddStepsTimes(CounterRow row, const int8_t* steps, uint32_t times);

// Adds each counter times `factor` to its sum.
void AddScaledCounters(CounterRow row, double factor, double* sums);

// The size of the narrowest counters that hold `magnitude`.
constexpr size_t CounterBytesFor(uint64_t magnitude) {
  return magnitude <= INT8_MAX ? 1 : magnitude <= INT16_MAX ? 2 : magnitude <= INT32_MAX ? 4 : 8;
}

// The largest magnitude of any counter.
uint64_t PeakMagnitude(CounterRow row);

void CountersToDoubles(CounterRow row, double* out);

}  // namespace sdm
