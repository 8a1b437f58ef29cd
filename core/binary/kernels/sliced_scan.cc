#include "core/binary/kernels/sliced_scan.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <numeric>

#include "absl/container/fixed_array.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/sliced_scan.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
// A count up to 16,384, doubled, and a sign.
constexpr size_t kMaxDigits = 17;
using Words = hn::CappedTag<uint64_t, kLineWords>;
using WordVector = hn::Vec<Words>;

// The offsets of consecutive lines, for the carries of the widest address.
constexpr auto kInOrder = [] {
  std::array<size_t, 16'384 / kSliceGroup> offsets{};
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = i * kLineWords;
  return offsets;
}();

// Adds `a` and `b` to `digit` in every bit position, and returns the carries.
HWY_INLINE WordVector FullAdd(WordVector& digit, WordVector a, WordVector b) {
#if HWY_TARGET <= HWY_AVX3
  // AVX-512 takes any function of three bits in one step, by its truth table.
  constexpr int kMajority = 0xE8;
  const WordVector carry{_mm512_ternarylogic_epi64(a.raw, b.raw, digit.raw, kMajority)};
  digit = hn::Xor3(digit, a, b);
#else
  const WordVector differ = hn::Xor(a, b);
  const WordVector carry = hn::OrAnd(hn::And(a, b), differ, digit);
  digit = hn::Xor(digit, differ);
#endif
  return carry;
}

// Adds the eight lines at `offsets` to three digits, and returns the carries out of them.
HWY_INLINE WordVector AddEight(const uint64_t* words, const size_t* offsets, WordVector& ones,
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

// One level of a Harley-Seal count: adds groups of eight lines to three digits, and writes a line
// of carries for each group. Narrow vectors go in pairs, so that AVX2 takes each cache line whole.
template <size_t kAhead, bool kFromZero>
HWY_INLINE void AddGroups(const Line* base, const size_t* offsets, size_t groups, Line* digits,
                          Line* carries) {
  const Words d;
  const bool paired = hn::Lanes(d) < kLineWords;
  const size_t half = paired ? hn::Lanes(d) : 0;
  for (size_t word = 0; word < kLineWords; word += hn::Lanes(d) + half) {
    const auto load = [&](size_t digit, size_t at) HWY_ATTR {
      return kFromZero ? hn::Zero(d) : hn::Load(d, digits[digit].words + at);
    };
    WordVector ones = load(0, word);
    WordVector twos = load(1, word);
    WordVector fours = load(2, word);
    WordVector ones2 = load(0, word + half);
    WordVector twos2 = load(1, word + half);
    WordVector fours2 = load(2, word + half);
    const uint64_t* words = base->words + word;
    for (size_t group = 0; group < groups; ++group) {
      const size_t* at = offsets + group * kSliceGroup;
      if constexpr (kAhead > 0) {
#pragma GCC unroll 8
        for (size_t i = 0; i < kSliceGroup; ++i) __builtin_prefetch(words + at[i + kAhead]);
      }
      hn::Store(AddEight(words, at, ones, twos, fours), d, carries[group].words + word);
      if (!paired) continue;
      hn::Store(AddEight(words + half, at, ones2, twos2, fours2), d,
                carries[group].words + word + half);
    }
    const auto store = [&](size_t digit, WordVector first, WordVector second) HWY_ATTR {
      hn::Store(first, d, digits[digit].words + word);
      if (paired) hn::Store(second, d, digits[digit].words + word + half);
    };
    store(0, ones, ones2);
    store(1, twos, twos2);
    store(2, fours, fours2);
  }
}

// Counts, for each location of some lines, the listed slices that have a one there.
class SliceCounter {
 public:
  SliceCounter(const SliceLayout& layout, const SliceList& list, size_t lines)
      : layout_(layout),
        list_(list),
        groups_((list.size() - kSliceGroup) / kSliceGroup),
        room_((layout.count_digits + 2 + groups_ + kSliceGroup) | 1),
        scratch_(lines * room_) {}

  HWY_NOINLINE void Count(const Line* table, size_t lines) {
    for (size_t line = 0; line < lines; ++line) std::fill_n(digits(line), 3, Line{});
    for (size_t group = 0; group < groups_; ++group) {
      for (size_t line = 0; line < lines; ++line) {
        AddGroups<kSliceGroup, false>(table + line, &list_[group * kSliceGroup], 1, digits(line),
                                      carries(line) + group);
      }
    }
    for (size_t line = 0; line < lines; ++line) AddCarries(line);
  }

  // The binary digits of a line's counts, lowest first.
  Line* digits(size_t line) { return &scratch_[line * room_]; }

 private:
  Line* carries(size_t line) { return digits(line) + layout_.count_digits + 2; }

  HWY_INLINE void AddCarries(size_t line) {
    size_t groups = groups_;
    for (size_t digit = 3; digit < layout_.count_digits; digit += 3) {
      for (; groups % kSliceGroup != 0; ++groups) carries(line)[groups] = {};
      groups /= kSliceGroup;
      AddGroups<0, true>(carries(line), kInOrder.data(), groups, digits(line) + digit,
                         carries(line));
    }
  }

  const SliceLayout& layout_;
  const SliceList& list_;
  const size_t groups_;
  const size_t room_;               // Odd, to spread over the cache's sets.
  absl::FixedArray<Line> scratch_;  // Unlike a vector, it is not cleared.
};

// Writes `constant` + (weight - 2 * overlap), or minus it if `negate`, in two's complement with
// `digit_count` + 2 digits. The weight's digits lie `weight_stride` apart.
HWY_INLINE void Combine(const Line* weight, size_t weight_stride, const Line* overlap,
                        size_t digit_count, bool negate, int constant, Line* HWY_RESTRICT result) {
  const Words d;
  const WordVector none = hn::Zero(d);
  const WordVector all = hn::Not(none);
  const WordVector flip = negate ? all : none;
  for (size_t word = 0; word < kLineWords; word += hn::Lanes(d)) {
    WordVector difference_carry = all;
    WordVector sum_carry = flip;
    for (size_t i = 0; i < digit_count + 2; ++i) {
      WordVector digit =
          i < digit_count ? hn::Load(d, weight[i * weight_stride].words + word) : none;
      const WordVector doubled =
          i >= 1 && i <= digit_count ? hn::Load(d, overlap[i - 1].words + word) : none;
      difference_carry = FullAdd(digit, hn::Not(doubled), difference_carry);
      digit = hn::Xor(digit, flip);
      sum_carry = FullAdd(digit, ((constant >> i) & 1) != 0 ? all : none, sum_carry);
      hn::Store(digit, d, result[i].words + word);
    }
  }
}

// `excess` holds each distance less (radius + 1), and so is negative for a hit.
HWY_INLINE void CollectHits(const Line* excess, size_t sign, uint32_t first_location, int radius,
                            std::vector<Hit>& hits) {
  uint32_t occupied = 0;  // Hits are rare, and a branch for each word would often be mispredicted.
#pragma GCC unroll 8
  for (uint32_t word = 0; word < kLineWords; ++word) {
    occupied |= static_cast<uint32_t>(excess[sign].words[word] != 0) << word;
  }
  for (; occupied != 0; occupied &= occupied - 1) {
    const uint32_t word = std::countr_zero(occupied);
    for (uint64_t bits = excess[sign].words[word]; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      int value = -1;
      for (size_t i = sign; i-- > 0;) value = 2 * value + ((excess[i].words[word] >> bit) & 1);
      hits.push_back({first_location + 64 * word + bit, value + radius + 1});
    }
  }
}

}  // namespace

void CountTableOnesKernel(const SliceLayout& layout, Line* table, size_t lines) {
  constexpr size_t kRunLines = 64;
  std::vector<uint32_t> every_bit(layout.zeros);
  std::iota(every_bit.begin(), every_bit.end(), 0);
  const SliceList list = ListSlices(layout, every_bit);
  SliceCounter counter(layout, list, kRunLines);
  for (size_t first = 0; first < lines; first += kRunLines) {
    const size_t run = std::min(kRunLines, lines - first);
    counter.Count(table + layout.IndexOf(0, first), run);
    for (size_t line = 0; line < run; ++line) {
      for (size_t i = 0; i < layout.count_digits; ++i) {
        table[layout.IndexOf(layout.zeros + 1 + i, first + line)] = counter.digits(line)[i];
      }
    }
  }
}

void SlicedScanKernel(const SliceLayout& layout, const SlicedQuery& query, const Line* table,
                      size_t lines, uint32_t first_location, int radius, std::vector<Hit>& hits) {
  SliceCounter overlap(layout, query.counted, lines);
  overlap.Count(table, lines);
  std::unique_ptr<SliceCounter> known_ones;
  if (!query.known.empty()) {
    known_ones = std::make_unique<SliceCounter>(layout, query.known, lines);
    known_ones->Count(table, lines);
  }
  Line excess[kMaxDigits];
  for (size_t line = 0; line < lines; ++line) {
    Combine(known_ones ? known_ones->digits(line) : table + layout.IndexOf(layout.zeros + 1, line),
            known_ones ? 1 : layout.slice_step, overlap.digits(line), layout.count_digits,
            query.counts_zeros, query.cue_ones - radius - 1, excess);
    CollectHits(excess, layout.count_digits + 1, first_location + line * kLineLocations, radius,
                hits);
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(CountTableOnesKernel);
HWY_EXPORT(SlicedScanKernel);

// An odd step spreads the same line of every slice over all the cache's sets.
SliceLayout::SliceLayout(size_t address_bits, size_t slice_lines)
    : zeros(address_bits),
      count_digits(std::bit_width(address_bits)),
      slice_step(slice_lines | 1) {}

SliceList ListSlices(const SliceLayout& layout, std::span<const uint32_t> address_bits) {
  const size_t stride = layout.slice_step * kLineWords;
  const size_t padded = (address_bits.size() + kSliceGroup - 1) / kSliceGroup * kSliceGroup;
  SliceList list(padded + kSliceGroup, layout.zeros * stride);
  for (size_t i = 0; i < address_bits.size(); ++i) list[i] = address_bits[i] * stride;
  for (size_t i = 0; i < std::min(padded, kSliceGroup); ++i) {
    list[padded + i] = list[i] + kLineWords;
  }
  return list;
}

void CountTableOnes(const SliceLayout& layout, Line* table, size_t lines) {
  HWY_DYNAMIC_DISPATCH(CountTableOnesKernel)(layout, table, lines);
}

void SlicedScan(const SliceLayout& layout, const SlicedQuery& query, const Line* table,
                size_t lines, uint32_t first_location, int radius, std::vector<Hit>& hits) {
  HWY_DYNAMIC_DISPATCH(SlicedScanKernel)(layout, query, table, lines, first_location, radius, hits);
}

}  // namespace sdm
#endif
