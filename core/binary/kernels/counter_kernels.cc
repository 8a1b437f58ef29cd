#include "core/binary/kernels/counter_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/counter_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

// These loops have a fixed inner length and no aliasing, so the compiler vectorises them for each
// instruction set and each of the four counter types.
HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
void Add(T* HWY_RESTRICT row, const int8_t* HWY_RESTRICT steps, size_t length,
         const int8_t* upcoming) {
  for (size_t at = 0; at < length; at += kRowAlignment) {
    __builtin_prefetch(upcoming + at);
    if constexpr (std::is_same_v<T, int8_t>) {
      const hn::CappedTag<T, kRowAlignment> d;
#pragma GCC unroll 4
      for (size_t i = 0; i < kRowAlignment; i += hn::Lanes(d)) {
        hn::StoreU(hn::Add(hn::LoadU(d, row + at + i), hn::LoadU(d, steps + at + i)), d,
                   row + at + i);
      }
    } else {
      for (size_t i = 0; i < kRowAlignment; ++i) row[at + i] += steps[at + i];
    }
  }
}

template <typename T>
void AddTimes(T* HWY_RESTRICT row, const int8_t* HWY_RESTRICT steps, size_t length, T times) {
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i) row[at + i] += static_cast<T>(steps[at + i] * times);
  }
}

template <typename T>
void AddScaled(const T* HWY_RESTRICT row, size_t length, double factor, double* HWY_RESTRICT sums) {
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i)
      sums[at + i] += static_cast<double>(row[at + i]) * factor;
  }
}

template <typename T>
uint64_t Peak(const T* HWY_RESTRICT row, size_t length) {
  T lowest[kRowAlignment] = {};
  T highest[kRowAlignment] = {};
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i) {
      lowest[i] = row[at + i] < lowest[i] ? row[at + i] : lowest[i];
      highest[i] = row[at + i] > highest[i] ? row[at + i] : highest[i];
    }
  }
  T low = 0;
  T high = 0;
  for (size_t i = 0; i < kRowAlignment; ++i) {
    low = lowest[i] < low ? lowest[i] : low;
    high = highest[i] > high ? highest[i] : high;
  }
  return std::max(0 - static_cast<uint64_t>(low), static_cast<uint64_t>(high));
}

template <typename T>
void Convert(const T* HWY_RESTRICT row, size_t length, double* HWY_RESTRICT out) {
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i) out[at + i] = static_cast<double>(row[at + i]);
  }
}

}  // namespace

void AddStepsKernel(CounterRow row, const int8_t* steps, const int8_t* upcoming) {
  row.Visit([=](auto counters) { Add(counters.data(), steps, counters.size(), upcoming); });
}

void AddStepsTimesKernel(CounterRow row, const int8_t* steps, uint32_t times) {
  row.Visit([=]<typename T>(std::span<T> counters) {
    AddTimes(counters.data(), steps, counters.size(), static_cast<T>(times));
  });
}

void AddScaledCountersKernel(CounterRow row, double factor, double* sums) {
  row.Visit([=](auto counters) { AddScaled(counters.data(), counters.size(), factor, sums); });
}

uint64_t PeakMagnitudeKernel(CounterRow row) {
  return row.Visit([](auto counters) { return Peak(counters.data(), counters.size()); });
}

void CountersToDoublesKernel(CounterRow row, double* out) {
  row.Visit([out](auto counters) { Convert(counters.data(), counters.size(), out); });
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(AddStepsKernel);
HWY_EXPORT(AddStepsTimesKernel);
HWY_EXPORT(AddScaledCountersKernel);
HWY_EXPORT(PeakMagnitudeKernel);
HWY_EXPORT(CountersToDoublesKernel);

void AddSteps(CounterRow row, const int8_t* steps, const int8_t* upcoming) {
  HWY_DYNAMIC_DISPATCH(AddStepsKernel)(row, steps, upcoming);
}

void AddStepsTimes(CounterRow row, const int8_t* steps, uint32_t times) {
  HWY_DYNAMIC_DISPATCH(AddStepsTimesKernel)(row, steps, times);
}

void AddScaledCounters(CounterRow row, double factor, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddScaledCountersKernel)(row, factor, sums);
}

uint64_t PeakMagnitude(CounterRow row) { return HWY_DYNAMIC_DISPATCH(PeakMagnitudeKernel)(row); }

void CountersToDoubles(CounterRow row, double* out) {
  HWY_DYNAMIC_DISPATCH(CountersToDoublesKernel)(row, out);
}

}  // namespace sdm
#endif
