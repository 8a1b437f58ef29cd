#include "core/binary/kernels/sliced_scan.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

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
using Words = hn::CappedTag<uint64_t, kWords>;
using WordVector = hn::Vec<Words>;

// Adds `a` and `b` to `digit` in every bit position, and returns the carries.
HWY_INLINE WordVector FullAdd(WordVector& digit, WordVector a, WordVector b) {
  const WordVector differ = hn::Xor(a, b);
  const WordVector carry = hn::OrAnd(hn::And(a, b), differ, digit);
  digit = hn::Xor(digit, differ);
  return carry;
}

// Adds 2^kLevel listed slices to the digits below kLevel, and returns the carries out of them.
template <int kLevel>
HWY_INLINE WordVector AddSlices(const char* words, const uint32_t* list, WordVector& ones,
                                WordVector& twos, WordVector& fours, WordVector& eights,
                                WordVector& sixteens) {
  if constexpr (kLevel == 0) {
    return hn::Load(Words(), reinterpret_cast<const uint64_t*>(words + list[0]));
  } else {
    const WordVector first =
        AddSlices<kLevel - 1>(words, list, ones, twos, fours, eights, sixteens);
    const WordVector second = AddSlices<kLevel - 1>(words, list + (1 << (kLevel - 1)), ones, twos,
                                                    fours, eights, sixteens);
    return FullAdd(std::get<kLevel - 1>(std::tie(ones, twos, fours, eights, sixteens)), first,
                   second);
  }
}

// Writes to `digits` how many of the listed slices have a one, for each location (Harley-Seal).
HWY_INLINE void CountSlices(const Slice* tile, const SliceList& list, size_t digit_count,
                            Slice* HWY_RESTRICT digits) {
  const Words d;
  std::fill_n(digits, digit_count, Slice{});
  for (size_t group = 0; group + kSliceGroup < list.size(); group += kSliceGroup) {
    {
      const uint32_t* next = &list[group + kSliceGroup];
      for (size_t i = 0; i < kSliceGroup; ++i) {
        __builtin_prefetch(reinterpret_cast<const char*>(tile) + next[i]);
      }
    }
    for (size_t word = 0; word < kWords; word += hn::Lanes(d)) {
      const auto digit = [&](size_t i) { return digits[i].words + word; };
      WordVector ones = hn::Load(d, digit(0));
      WordVector twos = hn::Load(d, digit(1));
      WordVector fours = hn::Load(d, digit(2));
      WordVector eights = hn::Load(d, digit(3));
      WordVector sixteens = hn::Load(d, digit(4));
      WordVector carry = AddSlices<5>(reinterpret_cast<const char*>(tile->words + word),
                                      &list[group], ones, twos, fours, eights, sixteens);
      hn::Store(ones, d, digit(0));
      hn::Store(twos, d, digit(1));
      hn::Store(fours, d, digit(2));
      hn::Store(eights, d, digit(3));
      hn::Store(sixteens, d, digit(4));
      for (size_t i = 5; i < digit_count; ++i) {
        const WordVector high = hn::Load(d, digit(i));
        hn::Store(hn::Xor(high, carry), d, digit(i));
        carry = hn::And(high, carry);
      }
    }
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
    CountSlices(&tiles[at], list, layout.count_digits, &tiles[at + layout.zeros + 1]);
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
      count_digits(std::bit_width(address_bits | (kSliceGroup - 1))),
      slices(zeros + 1 + count_digits) {}

SliceList ListSlices(const TileLayout& layout, std::span<const uint32_t> address_bits) {
  const size_t padded = (address_bits.size() + kSliceGroup - 1) / kSliceGroup * kSliceGroup;
  SliceList list(padded + kSliceGroup, layout.zeros * sizeof(Slice));
  for (size_t i = 0; i < address_bits.size(); ++i) list[i] = address_bits[i] * sizeof(Slice);
  for (size_t i = 0; i < kSliceGroup; ++i)
    list[padded + i] = list[i] + layout.slices * sizeof(Slice);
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
