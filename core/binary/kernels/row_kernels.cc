#include "core/binary/kernels/row_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/row_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A distance takes at most this many bits.
constexpr size_t kFieldBits = 16;

// The distances of up to four rows from `cue`, in one word, which saves adding up lanes for each.
template <size_t kRows>
HWY_INLINE uint64_t Distances(const uint64_t* rows, const uint64_t* cue,
                              std::span<const uint64_t> known) {
  const hn::ScalableTag<uint64_t> d;
  const size_t words = known.size();
  uint64_t distances = 0;
  size_t w = 0;
  // Narrower vectors lose to the scalar instruction.
  if (hn::Lanes(d) >= 4 && words >= hn::Lanes(d)) {
    auto sums = hn::Zero(d);
    for (; w + hn::Lanes(d) <= words; w += hn::Lanes(d)) {
      auto counts = hn::Zero(d);
#pragma GCC unroll 4
      for (size_t i = 1; i <= kRows; ++i) {
        const auto differ =
            hn::Xor(hn::LoadU(d, rows + (kRows - i) * words + w), hn::LoadU(d, cue + w));
        counts = hn::Add(hn::ShiftLeft<kFieldBits>(counts),
                         hn::PopulationCount(hn::And(differ, hn::LoadU(d, &known[w]))));
      }
      sums = hn::Add(sums, counts);
    }
    distances = hn::GetLane(hn::SumOfLanes(d, sums));
  }
  for (; w < words; ++w) {
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row) {
      distances += uint64_t{hwy::PopCount((rows[row * words + w] ^ cue[w]) & known[w])}
                   << (kFieldBits * row);
    }
  }
  return distances;
}

int DistanceKernel(const uint64_t* a, const uint64_t* b, std::span<const uint64_t> known) {
  return static_cast<int>(Distances<1>(a, b, known));
}

void ScanRowByRowKernel(const uint64_t* rows, uint32_t first, size_t count, const uint64_t* cue,
                        std::span<const uint64_t> known, Search& search) {
  constexpr size_t kWordsAhead = 512;
  const int radius = search.radius;
  for (uint32_t i = 0; i < count; i += kRowsAtOnce, rows += kRowsAtOnce * known.size()) {
    for (size_t w = 0; w < kRowsAtOnce * known.size(); w += 8)
      __builtin_prefetch(rows + w + kWordsAhead);
    const uint64_t distances = Distances<kRowsAtOnce>(rows, cue, known);
#pragma GCC unroll 4
    for (uint32_t row = 0; row < kRowsAtOnce; ++row) {
      const int distance = static_cast<uint16_t>(distances >> (kFieldBits * row));
      if (distance <= radius && i + row < count) search.hits.push_back({first + i + row, distance});
    }
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(DistanceKernel);
HWY_EXPORT(ScanRowByRowKernel);

int Distance(const uint64_t* a, const uint64_t* b, std::span<const uint64_t> known) {
  return HWY_DYNAMIC_DISPATCH(DistanceKernel)(a, b, known);
}

void ScanRowByRow(const uint64_t* rows, uint32_t first, size_t count, const uint64_t* cue,
                  std::span<const uint64_t> known, Search& search) {
  HWY_DYNAMIC_DISPATCH(ScanRowByRowKernel)(rows, first, count, cue, known, search);
}

}  // namespace sdm
#endif
