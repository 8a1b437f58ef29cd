#include "core/binary/kernels/hadamard_scan.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/hadamard_scan.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

#ifndef SDM_HADAMARD_SHARED
#define SDM_HADAMARD_SHARED
namespace sdm {
namespace {

// The transform's values lie in 16 rows, and a row has four groups of 16. Of the ten bits of a
// value's index, a table look-up transforms the two that pick the group. Butterflies between rows
// take four more. Interleaving rows then trades those for the four within a group, which go
// likewise.
constexpr size_t kRows = 16;
constexpr size_t kRow = kHadamardOrder / kRows;
constexpr size_t kGroup = 16;
// Blocks go through each step in runs, so that one's work fills the waits of another.
constexpr size_t kRunBlocks = 8;

using Values = std::array<int16_t, kHadamardOrder>;

// A layer's low nibbles and then its high ones: a group's worth for each row.
struct alignas(64) Nibbles {
  uint8_t bytes[kRows * kGroup];
};

// For each group, what a nibble of input adds to it.
alignas(64) constexpr auto kNibbleTerms = [] {
  std::array<int8_t, kRow> terms{};
  for (unsigned i = 0; i < kRow; ++i) {
    const unsigned group = i / kGroup;
    int ones = 0;
    for (unsigned bit = 0; bit < 4; ++bit) ones += ((i >> bit) ^ std::popcount(group & bit)) & 1;
    terms[i] = static_cast<int8_t>(ones - 2);
  }
  return terms;
}();

int Sign(const HadamardLayer& layer, size_t column) { return GetColumn(layer, column) ? 1 : -1; }

void PlainTransform(Values& values) {
  for (size_t span = 1; span < kHadamardOrder; span *= 2) {
    for (size_t start = 0; start < kHadamardOrder; start += 2 * span) {
      for (size_t i = start; i < start + span; ++i) {
        const int a = values[i];
        const int b = values[i + span];
        values[i] = static_cast<int16_t>(a + b);
        values[i + span] = static_cast<int16_t>(a - b);
      }
    }
  }
}

// For the rare layer whose transform leaves 8 bits, as when the cue is nearly a location's address.
void AddPlainHalfTransform(const Nibbles& nibbles, Values& sums) {
  HadamardLayer input;
  for (size_t i = 0; i < input.size(); ++i) {
    input[i] = nibbles.bytes[i] | nibbles.bytes[input.size() + i] << 4;
  }
  Values values;
  for (size_t c = 0; c < kHadamardOrder; ++c) values[c] = static_cast<int16_t>(Sign(input, c));
  PlainTransform(values);
  for (size_t i = 0; i < kHadamardOrder; ++i) sums[i] += values[i] / 2;
}

}  // namespace
}  // namespace sdm
#endif

HWY_BEFORE_NAMESPACE();
namespace sdm::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Bytes = hn::CappedTag<int8_t, kRow>;
using ByteVector = hn::Vec<Bytes>;

HWY_INLINE void MaskInput(const HadamardQuery& query, size_t layer, const HadamardLayer& mask,
                          Nibbles& input) {
  const hn::CappedTag<uint8_t, kRow> d;
  const uint8_t* known = query.known[layer].data();
  const uint8_t* bits = query.bits[layer].data();
#pragma GCC unroll 4
  for (size_t i = 0; i < sizeof mask; i += hn::Lanes(d)) {
    const auto kept = hn::And(hn::LoadU(d, &mask[i]), hn::LoadU(d, known + i));
    const auto bytes = hn::Xor(kept, hn::LoadU(d, bits + i));
    hn::Store(hn::And(bytes, hn::Set(d, 0xF)), d, input.bytes + i);
    hn::Store(hn::ShiftRight<4>(bytes), d, input.bytes + sizeof mask + i);
  }
}

#if HWY_TARGET == HWY_SCALAR

// A lone lane cannot be interleaved, so the plain transform does all the work.
HWY_INLINE bool HalfTransform(std::span<const Nibbles> /*inputs*/, int8_t* /*out*/) {
  return false;
}

#else

// Sums of up to 128 inputs always fit 8 bits, and plain additions are the cheaper ones.
template <bool kMayOverflow>
HWY_INLINE void Butterfly(ByteVector& a, ByteVector& b) {
  const ByteVector sum = kMayOverflow ? hn::SaturatedAdd(a, b) : hn::Add(a, b);
  b = kMayOverflow ? hn::SaturatedSub(a, b) : hn::Sub(a, b);
  a = sum;
}

// Transforms the bit that tells two rows apart, and the highest one within their groups.
template <bool kMayOverflow>
HWY_INLINE void TransformPair(ByteVector& a, ByteVector& b) {
  Butterfly<kMayOverflow>(a, b);
  const ByteVector lower = hn::InterleaveLower(Bytes(), a, b);
  b = hn::InterleaveUpper(Bytes(), a, b);
  a = lower;
  Butterfly<kMayOverflow>(a, b);
}

template <bool kMayOverflow>
HWY_INLINE void TransformFour(ByteVector& a, ByteVector& b, ByteVector& c, ByteVector& d) {
  TransformPair<kMayOverflow>(a, c);
  TransformPair<kMayOverflow>(b, d);
  TransformPair<kMayOverflow>(a, b);
  TransformPair<kMayOverflow>(c, d);
}

// Writes a vector's width of each row, from `lane` on, and widens the range to take them in.
HWY_INLINE void TransformLanes(const Nibbles& input, size_t lane, int8_t* HWY_RESTRICT out,
                               ByteVector& lowest, ByteVector& highest) {
  const Bytes d;
  const ByteVector terms = hn::Load(d, &kNibbleTerms[lane]);
  const auto look_up = [&](size_t row) HWY_ATTR {
    const auto indices = hn::LoadDup128(hn::RebindToUnsigned<Bytes>(), input.bytes + row * kGroup);
    return hn::TableLookupBytes(terms, hn::BitCast(d, indices));
  };
  const auto at = [&](size_t row) { return out + row * kRow + lane; };
#pragma GCC unroll 4
  for (size_t row = 0; row < 4; ++row) {
    ByteVector v0 = look_up(row);
    ByteVector v1 = look_up(row + 4);
    ByteVector v2 = look_up(row + 8);
    ByteVector v3 = look_up(row + 12);
    TransformFour<false>(v0, v1, v2, v3);
    hn::Store(v0, d, at(row));
    hn::Store(v1, d, at(row + 4));
    hn::Store(v2, d, at(row + 8));
    hn::Store(v3, d, at(row + 12));
  }
#pragma GCC unroll 4
  for (size_t row = 0; row < kRows; row += 4) {
    ByteVector v0 = hn::Load(d, at(row));
    ByteVector v1 = hn::Load(d, at(row + 1));
    ByteVector v2 = hn::Load(d, at(row + 2));
    ByteVector v3 = hn::Load(d, at(row + 3));
    TransformFour<true>(v0, v1, v2, v3);
    hn::Store(v0, d, at(row));
    hn::Store(v1, d, at(row + 1));
    hn::Store(v2, d, at(row + 2));
    hn::Store(v3, d, at(row + 3));
    lowest = hn::Min(lowest, hn::Min(hn::Min(v0, v1), hn::Min(v2, v3)));
    highest = hn::Max(highest, hn::Max(hn::Max(v0, v1), hn::Max(v2, v3)));
  }
}

// Writes each input's half transform to `out`, and returns whether all are exact. A butterfly never
// shrinks the larger of its two values, so a sum that saturated anywhere shows in the result.
HWY_INLINE bool HalfTransform(std::span<const Nibbles> inputs, int8_t* HWY_RESTRICT out) {
  const Bytes d;
  ByteVector lowest = hn::Zero(d);
  ByteVector highest = hn::Zero(d);
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t lane = 0; lane < kRow; lane += hn::Lanes(d)) {
      TransformLanes(inputs[i], lane, out + i * kHadamardOrder, lowest, highest);
    }
  }
  return hn::AllFalse(d,
                      hn::Or(hn::Lt(lowest, hn::Set(d, -126)), hn::Gt(highest, hn::Set(d, 126))));
}

#endif

// Bit i of the result is set where values[i] < limits[i], for a row of values.
template <typename T>
HWY_INLINE uint64_t RowBelow(const T* values, const T* limits) {
  const hn::CappedTag<T, kRow> d;
  uint64_t below = 0;
#pragma GCC unroll 4
  for (size_t lane = 0; lane < kRow; lane += hn::Lanes(d)) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, hn::Lt(hn::LoadU(d, values + lane), hn::LoadU(d, limits + lane)), bytes);
    below |= std::bit_cast<uint64_t>(bytes) << lane;
  }
  return below;
}

// Bit i of the result is set where words[i] is not zero, for 64 words.
HWY_INLINE uint64_t NonZero(const uint64_t* words) {
  const hn::CappedTag<uint64_t, 8> d;
  uint64_t zero = 0;
#pragma GCC unroll 16
  for (size_t i = 0; i < 64; i += hn::Lanes(d)) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, words + i), hn::Zero(d)), bytes);
    zero |= uint64_t{bytes[0]} << i;
  }
  return ~zero;
}

// Hits are rare and fall anywhere, so they are marked without a branch and visited afterwards.
template <typename T>
HWY_INLINE void CollectHits(const T* values, size_t blocks, const T* limits, const Values& offsets,
                            uint32_t first_location, std::vector<Hit>& hits) {
  alignas(64) uint64_t below[kRunBlocks * kRows];
  for (size_t first = 0; first < blocks * kRows; first += kRows) {
#pragma GCC unroll 16
    for (size_t row = 0; row < kRows; ++row)
      below[first + row] = RowBelow(values + (first + row) * kRow, limits + row * kRow);
  }
  std::fill(below + blocks * kRows, std::end(below), 0);
  for (size_t first = 0; first < blocks * kRows; first += 64) {
    for (uint64_t rows = NonZero(below + first); rows != 0; rows &= rows - 1) {
      const size_t row = first + std::countr_zero(rows);
      for (uint64_t bits = below[row]; bits != 0; bits &= bits - 1) {
        const uint32_t i = kRow * row + std::countr_zero(bits);
        hits.push_back({first_location + i, offsets[i % kHadamardOrder] + values[i]});
      }
    }
  }
}

HWY_INLINE void AddWidened(const int8_t* values, Values& sums) {
  const hn::ScalableTag<int16_t> d;
  const hn::Rebind<int8_t, decltype(d)> narrow;
  for (size_t i = 0; i < kHadamardOrder; i += hn::Lanes(d)) {
    const auto widened = hn::PromoteTo(d, hn::LoadU(narrow, values + i));
    hn::StoreU(hn::Add(hn::LoadU(d, &sums[i]), widened), d, &sums[i]);
  }
}

// One block in 16-bit lanes: for several layers, or for a transform that leaves 8 bits.
HWY_NOINLINE void ScanWide(const HadamardQuery& query, std::span<const HadamardLayer> layers,
                           const Values& limits, uint32_t first_location, std::vector<Hit>& hits) {
  Nibbles input;
  alignas(64) int8_t transform[kHadamardOrder];
  alignas(64) Values sums{};
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    MaskInput(query, layer, layers[layer], input);
    if (HalfTransform({&input, 1}, transform)) {
      AddWidened(transform, sums);
    } else {
      AddPlainHalfTransform(input, sums);
    }
  }
  CollectHits(sums.data(), 1, limits.data(), query.offsets, first_location, hits);
}

}  // namespace

void HadamardScanKernel(const HadamardQuery& query, std::span<const HadamardLayer> masks,
                        uint32_t first_location, int radius, std::vector<Hit>& hits) {
  alignas(64) Values limits;
  alignas(64) int8_t narrow_limits[kHadamardOrder];
  for (size_t i = 0; i < kHadamardOrder; ++i) {
    limits[i] = static_cast<int16_t>(radius + 1 - query.offsets[i]);
    narrow_limits[i] = static_cast<int8_t>(std::clamp<int16_t>(limits[i], -128, 127));
  }

  const size_t layers = query.bits.size();
  const size_t blocks = masks.size() / layers;
  Nibbles inputs[kRunBlocks];
  alignas(64) int8_t transforms[kRunBlocks * kHadamardOrder];
  for (size_t first = 0; first < blocks; first += kRunBlocks) {
    const size_t run = std::min(kRunBlocks, blocks - first);
    const uint32_t location = first_location + first * kHadamardOrder;
    if (layers == 1) {
      for (size_t i = 0; i < run; ++i) MaskInput(query, 0, masks[first + i], inputs[i]);
      if (HWY_LIKELY(HalfTransform({inputs, run}, transforms))) {
        CollectHits(transforms, run, narrow_limits, query.offsets, location, hits);
        continue;
      }
    }
    for (size_t i = 0; i < run; ++i) {
      ScanWide(query, masks.subspan((first + i) * layers, layers), limits,
               location + i * kHadamardOrder, hits);
    }
  }
}

}  // namespace sdm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm {

HWY_EXPORT(HadamardScanKernel);

void HadamardScan(const HadamardQuery& query, std::span<const HadamardLayer> masks,
                  uint32_t first_location, int radius, std::vector<Hit>& hits) {
  HWY_DYNAMIC_DISPATCH(HadamardScanKernel)(query, masks, first_location, radius, hits);
}

Values HadamardOffsets(const HadamardQuery& query) {
  Values filler{};
  int known = 0;
  for (size_t layer = 0; layer < query.bits.size(); ++layer) {
    for (size_t column = 0; column < kHadamardOrder; ++column) {
      if (GetColumn(query.known[layer], column)) {
        ++known;
      } else {
        filler[column] += Sign(query.bits[layer], column);
      }
    }
  }
  PlainTransform(filler);
  for (int16_t& value : filler) value = static_cast<int16_t>((known - value) / 2);
  return filler;
}

}  // namespace sdm
#endif
