#include "core/binary/kernels/sliced_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/sliced_scan.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr size_t kWords = kTileLocations / 64;
// A count up to 16,384, doubled, and a sign.
constexpr size_t kMaxDigits = 17;
using Words = hn::CappedTag<uint64_t, kWords / 2>;
using WordVector = hn::Vec<Words>;

// The offsets of consecutive slices, for the carries of the widest address.
constexpr auto kInOrder = [] {
  std::array<uint32_t, 16'384 / kSliceGroup> offsets{};
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = i * kWords;
  return offsets;
}();

// Adds `a` and `b` to `digit` in every bit position, and returns the carries.
HWY_INLINE WordVector FullAdd(WordVector& digit, WordVector a, WordVector b) {
  const WordVector differ = hn::Xor(a, b);
  const WordVector carry = hn::OrAnd(hn::And(a, b), differ, digit);
  digit = hn::Xor(digit, differ);
  return carry;
}

// Adds the eight slices at `offsets` to three digits, and returns the carries out of them.
HWY_INLINE WordVector AddEight(const uint64_t* words, const uint32_t* offsets, WordVector& ones,
                               WordVector& twos, WordVector& fours) {
  const auto add_two = [&](size_t i) HWY_ATTR {
    return FullAdd(ones, hn::Load(Words(), words + offsets[i]),
                   hn::Load(Words(), words + offsets[i + 1]));
  };
  const WordVector a = add_two(0);
  const WordVector low = FullAdd(twos, a, add_two(2));
  const WordVector b = add_two(4);
  return FullAdd(fours, low, FullAdd(twos, b, add_two(6)));
}

// One level of a Harley-Seal count: writes its three lowest digits, and one slice of carries for
// each group of eight. Two vectors go side by side, so that AVX2 takes each cache line whole.
template <bool kPrefetch>
HWY_INLINE void CountLevel(const Slice* slices, const uint32_t* offsets, size_t groups,
                           Slice* digits, Slice* carries) {
  const Words d;
  const size_t half = hn::Lanes(d);
  for (size_t word = 0; word < kWords; word += 2 * half) {
    WordVector ones = hn::Zero(d);
    WordVector twos = hn::Zero(d);
    WordVector fours = hn::Zero(d);
    WordVector ones2 = hn::Zero(d);
    WordVector twos2 = hn::Zero(d);
    WordVector fours2 = hn::Zero(d);
    const uint64_t* words = slices->words + word;
    for (size_t group = 0; group < groups; ++group) {
      const uint32_t* at = offsets + group * kSliceGroup;
      if constexpr (kPrefetch) {
#pragma GCC unroll 8
        for (size_t i = 0; i < kSliceGroup; ++i)
          __builtin_prefetch(words + at[i + kPrefetchSlices]);
      }
      hn::Store(AddEight(words, at, ones, twos, fours), d, carries[group].words + word);
      hn::Store(AddEight(words + half, at, ones2, twos2, fours2), d,
                carries[group].words + word + half);
    }
    const auto store = [&](size_t digit, WordVector first, WordVector second) HWY_ATTR {
      hn::Store(first, d, digits[digit].words + word);
      hn::Store(second, d, digits[digit].words + word + half);
    };
    store(0, ones, ones2);
    store(1, twos, twos2);
    store(2, fours, fours2);
  }
}

// Writes to `digits` how many of the listed slices have a one, for each location. It may write two
// digits more than `digit_count`.
HWY_NOINLINE void CountSlices(const Slice* tile, const SliceList& list, size_t digit_count,
                              Slice* digits) {
  thread_local std::vector<Slice> scratch;
  size_t groups = (list.size() - kPrefetchSlices) / kSliceGroup;
  if (scratch.size() < groups + kSliceGroup) scratch.resize(groups + kSliceGroup);
  Slice* carries = scratch.data();
  CountLevel<true>(tile, list.data(), groups, digits, carries);
  for (size_t digit = 3; digit < digit_count; digit += 3) {
    for (; groups % kSliceGroup != 0; ++groups) carries[groups] = {};
    groups /= kSliceGroup;
    CountLevel<false>(carries, kInOrder.data(), groups, digits + digit, carries);
  }
}

// Writes `constant` + (weight - 2 * overlap), or minus it if `negate`, in two's complement with
// `digit_count` + 2 digits.
HWY_INLINE void Combine(const Slice* weight, const Slice* overlap, size_t digit_count, bool negate,
                        int constant, Slice* HWY_RESTRICT result) {
  const Words d;
  const WordVector none = hn::Zero(d);
  const WordVector all = hn::Not(none);
  const WordVector flip = negate ? all : none;
  for (size_t word = 0; word < kWords; word += hn::Lanes(d)) {
    WordVector difference_carry = all;
    WordVector sum_carry = flip;
    for (size_t i = 0; i < digit_count + 2; ++i) {
      WordVector digit = i < digit_count ? hn::Load(d, weight[i].words + word) : none;
      const WordVector doubled =
          i >= 1 && i <= digit_count ? hn::Load(d, overlap[i - 1].words + word) : none;
      difference_carry = FullAdd(digit, hn::Not(doubled), difference_carry);
      digit = hn::Xor(digit, flip);
      sum_carry = FullAdd(digit, ((constant >> i) & 1) != 0 ? all : none, sum_carry);
      hn::Store(digit, d, result[i].words + word);
    }
  }
}

}  // namespace

void CountTileOnesKernel(const TileLayout& layout, std::span<Slice> tiles) {
  std::vector<uint32_t> every_bit(layout.zeros);
  std::iota(every_bit.begin(), every_bit.end(), 0);
  const SliceList list = ListSlices(layout, every_bit);
  for (size_t at = 0; at < tiles.size(); at += layout.slices) {
    Slice digits[kMaxDigits];
    CountSlices(&tiles[at], list, layout.count_digits, digits);
    std::copy_n(digits, layout.count_digits, &tiles[at + layout.zeros + 1]);
  }
}

void SlicedScanKernel(const TileLayout& layout, const SlicedQuery& query,
                      std::span<const Slice> tiles, uint32_t first_location, int radius,
                      std::vector<Hit>& hits) {
  const size_t digits = layout.count_digits;
  Slice known_ones[kMaxDigits];
  Slice overlap[kMaxDigits];
  Slice excess[kMaxDigits];  // The distance less (radius + 1), so negative for a hit.
  for (size_t at = 0; at < tiles.size(); at += layout.slices, first_location += kTileLocations) {
    const Slice* tile = &tiles[at];
    const Slice* weight = tile + layout.zeros + 1;
    if (!query.known.empty()) {
      CountSlices(tile, query.known, digits, known_ones);
      weight = known_ones;
    }
    CountSlices(tile, query.counted, digits, overlap);
    Combine(weight, overlap, digits, query.counts_zeros, query.cue_ones - radius - 1, excess);

    const size_t sign = digits + 1;
    for (uint32_t word = 0; word < kWords; ++word) {
      for (uint64_t bits = excess[sign].words[word]; bits != 0; bits &= bits - 1) {
        const int bit = std::countr_zero(bits);
        int value = -1;
        for (size_t i = sign; i-- > 0;) value = 2 * value + ((excess[i].words[word] >> bit) & 1);
        hits.push_back({first_location + 64 * word + bit, value + radius + 1});
      }
    }
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(CountTileOnesKernel);
HWY_EXPORT(SlicedScanKernel);

TileLayout::TileLayout(size_t address_bits)
    : zeros(address_bits),
      count_digits(std::bit_width(address_bits)),
      slices(zeros + 1 + count_digits) {}

SliceList ListSlices(const TileLayout& layout, std::span<const uint32_t> address_bits) {
  constexpr size_t kWords = kTileLocations / 64;
  const size_t padded = (address_bits.size() + kSliceGroup - 1) / kSliceGroup * kSliceGroup;
  SliceList list(padded + kPrefetchSlices, layout.zeros * kWords);
  for (size_t i = 0; i < address_bits.size(); ++i) list[i] = address_bits[i] * kWords;
  for (size_t i = 0; i < kPrefetchSlices; ++i) list[padded + i] = list[i] + layout.slices * kWords;
  return list;
}

void CountTileOnes(const TileLayout& layout, std::span<Slice> tiles) {
  HWY_DYNAMIC_DISPATCH(CountTileOnesKernel)(layout, tiles);
}

void SlicedScan(const TileLayout& layout, const SlicedQuery& query, std::span<const Slice> tiles,
                uint32_t first_location, int radius, std::vector<Hit>& hits) {
  HWY_DYNAMIC_DISPATCH(SlicedScanKernel)(layout, query, tiles, first_location, radius, hits);
}

}  // namespace sdm
#endif
