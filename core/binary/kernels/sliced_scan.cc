#include "core/binary/kernels/sliced_scan.h"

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
using Words = hn::CappedTag<uint64_t, kWords>;
using WordVector = hn::Vec<Words>;

// Adds `a` and `b` to `digit` in every bit position, and returns the carries.
HWY_INLINE WordVector FullAdd(WordVector& digit, WordVector a, WordVector b) {
  const WordVector differ = hn::Xor(a, b);
  const WordVector carry = hn::IfVecThenElse(differ, digit, a);
  digit = hn::Xor(digit, differ);
  return carry;
}

// Writes to `digits` how many of the listed slices have a one, for each location (Harley-Seal).
HWY_INLINE void CountSlices(const Slice* tile, std::span<const uint32_t> list, size_t digit_count,
                            Slice* HWY_RESTRICT digits) {
  const Words d;
  for (size_t word = 0; word < kWords; word += hn::Lanes(d)) {
    WordVector ones = hn::Zero(d);
    WordVector twos = ones;
    WordVector fours = ones;
    WordVector eights = ones;
    for (size_t i = 4; i < digit_count; ++i) hn::Store(ones, d, digits[i].words + word);

    const auto add_four = [&](const uint32_t* at) HWY_ATTR {
      const auto slice = [&](size_t i) HWY_ATTR { return hn::Load(d, tile[at[i]].words + word); };
      const WordVector first = FullAdd(ones, slice(0), slice(1));
      return FullAdd(twos, first, FullAdd(ones, slice(2), slice(3)));
    };
    for (const uint32_t* at = list.data(); at < list.data() + list.size(); at += kSliceGroup) {
      const WordVector a = add_four(at);
      const WordVector low = FullAdd(fours, a, add_four(at + 4));
      const WordVector b = add_four(at + 8);
      WordVector carry = FullAdd(eights, low, FullAdd(fours, b, add_four(at + 12)));
      for (size_t i = 4; i < digit_count; ++i) {
        const WordVector digit = hn::Load(d, digits[i].words + word);
        hn::Store(hn::Xor(digit, carry), d, digits[i].words + word);
        carry = hn::And(digit, carry);
      }
    }
    hn::Store(ones, d, digits[0].words + word);
    hn::Store(twos, d, digits[1].words + word);
    hn::Store(fours, d, digits[2].words + word);
    hn::Store(eights, d, digits[3].words + word);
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
  PadSliceList(layout, every_bit);
  for (size_t at = 0; at < tiles.size(); at += layout.slices) {
    CountSlices(&tiles[at], every_bit, layout.count_digits, &tiles[at + layout.zeros + 1]);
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

void PadSliceList(const TileLayout& layout, std::vector<uint32_t>& list) {
  list.resize((list.size() + kSliceGroup - 1) / kSliceGroup * kSliceGroup, layout.zeros);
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
