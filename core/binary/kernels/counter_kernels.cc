#include "core/binary/kernels/counter_kernels.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/counter_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

// The plain loops have a fixed inner length and no aliasing, so the compiler vectorises them for
// each instruction set and each of the four counter types.
HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A packed row has a whole number of such runs of bytes, and often of twice that.
constexpr size_t kShortRun = kRowAlignment / 2;

// Adds to each cell `times` its step, less `lowering`. Fetches the `upcoming` row meanwhile, a line
// at a time, since a burst of prefetches stalls.
template <size_t kRun, typename T>
HWY_INLINE void Add(T* HWY_RESTRICT cells, const int8_t* HWY_RESTRICT steps, size_t length, T times,
                    T lowering, CounterRow upcoming) {
  const size_t last_byte = upcoming.length * upcoming.counter_bytes - 1;
  for (size_t at = 0; at < length; at += kRun) {
    __builtin_prefetch(static_cast<char*>(upcoming.counters) + std::min(at, last_byte));
    for (size_t i = 0; i < kRun; ++i)
      cells[at + i] += static_cast<T>(steps[at + i] * times - lowering);
  }
}

template <typename T, size_t kSize>
HWY_INLINE std::pair<T, T> Extremes(const T (&lowest)[kSize], const T (&highest)[kSize]) {
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::min();
  for (size_t i = 0; i < kSize; ++i) {
    low = lowest[i] < low ? lowest[i] : low;
    high = highest[i] > high ? highest[i] : high;
  }
  return {low, high};
}

// The range of packed cells once `added` is added, if they had room for it.
HWY_INLINE std::pair<int, int> RangeAfter(const uint8_t* HWY_RESTRICT cells,
                                          std::span<const uint8_t> added) {
  const hn::CappedTag<uint8_t, kShortRun> d;
  const auto nibble = hn::Set(d, 0xF);
  auto lowest = hn::Set(d, UINT8_MAX);
  auto highest = hn::Zero(d);
  for (size_t at = 0; at < added.size(); at += hn::Lanes(d)) {
    const auto own = hn::LoadU(d, cells + at);
    const auto more = hn::LoadU(d, &added[at]);
    const auto low = hn::Add(hn::And(own, nibble), hn::And(more, nibble));
    const auto high = hn::Add(hn::ShiftRight<4>(own), hn::ShiftRight<4>(more));
    lowest = hn::Min(lowest, hn::Min(low, high));
    highest = hn::Max(highest, hn::Max(low, high));
  }
  uint8_t lows[kShortRun];
  uint8_t highs[kShortRun];
  for (size_t at = 0; at < kShortRun; at += hn::Lanes(d)) {
    hn::StoreU(lowest, d, lows + at);
    hn::StoreU(highest, d, highs + at);
  }
  return Extremes(lows, highs);
}

// Cells that are about to overflow are all lowered by the least of them.
template <size_t kRun>
HWY_INLINE bool AddPacked(const Update& update, const Increment& increment, CounterRow upcoming) {
  if (increment.packed.empty()) return false;
  auto* const cells = static_cast<uint8_t*>(update.cells.counters);
  Packing& packing = *update.packing;
  const auto weight = static_cast<int>(increment.weight);
  int lowest = 0;
  int highest = packing.cell_bound + weight;
  if (highest > Packing::kLargestCell)
    std::tie(lowest, highest) = RangeAfter(cells, increment.packed);
  if (highest - lowest > Packing::kLargestCell) return false;
  packing.offset += weight - 2 * lowest;
  packing.cell_bound = highest - lowest;
  Add<kRun, uint8_t>(cells, reinterpret_cast<const int8_t*>(increment.packed.data()),
                     update.cells.length, 1, lowest * 0x11, upcoming);
  return true;
}

template <size_t kRun>
void Unpack(const uint8_t* HWY_RESTRICT cells, size_t half, uint8_t offset,
            int8_t* HWY_RESTRICT low, int8_t* HWY_RESTRICT high) {
  for (size_t at = 0; at < half; at += kRun) {
    for (size_t i = 0; i < kRun; ++i) {
      low[at + i] = static_cast<int8_t>(2 * (cells[at + i] & 0xF) - offset);
      high[at + i] = static_cast<int8_t>(2 * (cells[at + i] >> 4) - offset);
    }
  }
}

template <typename T>
std::pair<int64_t, int64_t> Range(const T* HWY_RESTRICT row, size_t length) {
  T lowest[kRowAlignment];
  T highest[kRowAlignment];
  for (size_t i = 0; i < kRowAlignment; ++i) lowest[i] = highest[i] = row[i];
  for (size_t at = 0; at < length; at += kRowAlignment) {
    for (size_t i = 0; i < kRowAlignment; ++i) {
      lowest[i] = row[at + i] < lowest[i] ? row[at + i] : lowest[i];
      highest[i] = row[at + i] > highest[i] ? row[at + i] : highest[i];
    }
  }
  return Extremes(lowest, highest);
}

}  // namespace

void UnpackKernel(const StoredRow& row, int8_t* counters) {
  const size_t half = row.length() / 2;
  const auto unpack = half % kRowAlignment == 0 ? Unpack<kRowAlignment> : Unpack<kShortRun>;
  unpack(static_cast<const uint8_t*>(row.cells), half, row.offset, counters, counters + half);
  std::fill(counters + row.data_bits, counters + row.length(), 0);
}

std::optional<Packing> PackKernel(const int8_t* HWY_RESTRICT counters, size_t length,
                                  uint64_t writes, uint8_t* HWY_RESTRICT cells) {
  auto [lowest, highest] = Range(counters, length);
  if (writes <= Packing::kLargestCell) lowest = -static_cast<int64_t>(writes);
  if (highest - lowest > 2 * Packing::kLargestCell || (writes + lowest) % 2 != 0) return {};
  uint8_t all_bits[kShortRun] = {};
  for (size_t at = 0; at < length / 2; at += kShortRun) {
    for (size_t i = 0; i < kShortRun; ++i) {
      const auto low = static_cast<uint8_t>(counters[at + i] - lowest);
      const auto high = static_cast<uint8_t>(counters[length / 2 + at + i] - lowest);
      all_bits[i] |= (low | high) & 1;
      cells[at + i] = low >> 1 | high << 3;
    }
  }
  if (Extremes(all_bits, all_bits).second != 0) return {};
  return Packing{static_cast<int16_t>(-lowest), static_cast<uint16_t>((highest - lowest) / 2)};
}

std::vector<size_t> AddToRowsKernel(std::span<const Update> updates, const Increment& increment) {
  constexpr size_t kAhead = 16;
  std::vector<size_t> refused;
  for (size_t i = 0; i < updates.size(); ++i) {
    const CounterRow cells = updates[i].cells;
    const CounterRow upcoming = updates[std::min(i + kAhead, updates.size() - 1)].cells;
    if (updates[i].packing != nullptr) {
      const bool added = cells.length % kRowAlignment == 0
                             ? AddPacked<kRowAlignment>(updates[i], increment, upcoming)
                             : AddPacked<kShortRun>(updates[i], increment, upcoming);
      if (!added) refused.push_back(i);
      continue;
    }
    cells.Visit([&]<typename T>(std::span<T> row) {
      const int8_t* steps = increment.steps.data();
      if (increment.weight == 1)
        return Add<kRowAlignment, T>(row.data(), steps, row.size(), 1, 0, upcoming);
      Add<kRowAlignment, T>(row.data(), steps, row.size(), increment.weight, 0, upcoming);
    });
  }
  return refused;
}

uint64_t PeakMagnitudeKernel(CounterRow row) {
  const auto [low, high] = row.Visit([](auto all) { return Range(all.data(), all.size()); });
  return std::max<uint64_t>(low < 0 ? 0 - static_cast<uint64_t>(low) : 0,
                            std::max<int64_t>(high, 0));
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(UnpackKernel);
HWY_EXPORT(PackKernel);
HWY_EXPORT(AddToRowsKernel);
HWY_EXPORT(PeakMagnitudeKernel);

Increment::Increment(PackedRow data, size_t bits, uint32_t times)
    : steps(PaddedLength(bits)), ones(CountOnes(data)), weight(times) {
  static constexpr auto kStepsOfByte = [] {
    std::array<std::array<int8_t, 8>, 256> table{};
    for (size_t i = 0; i < 256 * 8; ++i)
      table[i / 8][i % 8] = (i / 8 << i % 8 & 0x80) != 0 ? 1 : -1;
    return table;
  }();
  for (size_t i = 0; i < data.size(); ++i) std::ranges::copy(kStepsOfByte[data[i]], &steps[8 * i]);
  std::fill(steps.begin() + bits, steps.end(), 0);
  if (times > Packing::kLargestCell) return;
  packed.resize(steps.size() / 2);
  const auto cell = [&](size_t bit) { return (steps[bit < bits ? bit : 0] > 0) * times; };
  for (size_t i = 0; i < packed.size(); ++i) packed[i] = cell(i) | cell(packed.size() + i) << 4;
}

void StoredRow::Unpack(int8_t* counters) const {
  HWY_DYNAMIC_DISPATCH(UnpackKernel)(*this, counters);
}

std::optional<Packing> Pack(int8_t* counters, size_t data_bits, uint64_t writes, void* cells) {
  const size_t length = PaddedLength(data_bits);
  std::fill(counters + data_bits, counters + length, counters[0]);
  const std::optional<Packing> packing =
      HWY_DYNAMIC_DISPATCH(PackKernel)(counters, length, writes, static_cast<uint8_t*>(cells));
  std::fill(counters + data_bits, counters + length, 0);
  return packing;
}

std::vector<size_t> AddToRows(std::span<const Update> updates, const Increment& increment) {
  return HWY_DYNAMIC_DISPATCH(AddToRowsKernel)(updates, increment);
}

uint64_t PeakMagnitude(CounterRow row) { return HWY_DYNAMIC_DISPATCH(PeakMagnitudeKernel)(row); }

}  // namespace sdm
#endif
