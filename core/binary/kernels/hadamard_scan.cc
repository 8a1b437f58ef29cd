#include "core/binary/kernels/hadamard_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/binary/kernels/hadamard_scan.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

#ifndef SDM_HADAMARD_SHARED
#define SDM_HADAMARD_SHARED
namespace sdm {
namespace {

// The transform is taken as 32 runs of 32 values: by table within a run, by butterflies between.
constexpr size_t kRun = 32;
constexpr size_t kRuns = kHadamardOrder / kRun;

using Values = std::array<int16_t, kHadamardOrder>;

// What each of a run's four input bytes adds to the run's half transform.
struct alignas(64) ByteTables {
  ByteTables() {
    for (unsigned position = 0; position < 4; ++position) {
      for (unsigned byte = 0; byte < 256; ++byte) {
        for (unsigned i = 0; i < kRun; ++i) {
          int ones = 0;
          for (unsigned bit = 0; bit < 8; ++bit) {
            ones += ((byte >> bit) ^ std::popcount(i & (8 * position + bit))) & 1;
          }
          terms[position][byte][i] = static_cast<int8_t>(ones - 4);
        }
      }
    }
  }

  int8_t terms[4][256][kRun];
};

const ByteTables& Tables() {
  static const ByteTables tables;
  return tables;
}

int Sign(const HadamardLayer& layer, size_t column) {
  return ((layer[column / 8] >> (column % 8)) & 1) != 0 ? 1 : -1;
}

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
void AddPlainHalfTransform(const HadamardLayer& input, Values& sums) {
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
using Bytes = hn::CappedTag<int8_t, kRun>;
using ByteVector = hn::Vec<Bytes>;

HWY_INLINE void MaskInput(const HadamardQuery& query, size_t layer, const HadamardLayer& mask,
                          HadamardLayer& input) {
  const hn::CappedTag<uint8_t, kRun> d;
  const uint8_t* known = query.known[layer].data();
  const uint8_t* bits = query.bits[layer].data();
#pragma GCC unroll 4
  for (size_t i = 0; i < input.size(); i += hn::Lanes(d)) {
    const auto kept = hn::And(hn::LoadU(d, &mask[i]), hn::LoadU(d, known + i));
    hn::StoreU(hn::Xor(kept, hn::LoadU(d, bits + i)), d, &input[i]);
  }
}

HWY_INLINE ByteVector LookUpRun(const ByteTables& tables, const uint8_t* bytes, size_t lane) {
  const Bytes d;
  return hn::Add(hn::Add(hn::Load(d, tables.terms[0][bytes[0]] + lane),
                         hn::Load(d, tables.terms[1][bytes[1]] + lane)),
                 hn::Add(hn::Load(d, tables.terms[2][bytes[2]] + lane),
                         hn::Load(d, tables.terms[3][bytes[3]] + lane)));
}

// Sums of up to 128 inputs always fit 8 bits, and plain additions are the cheaper ones.
template <bool kMayOverflow>
HWY_INLINE void Butterfly(ByteVector& a, ByteVector& b) {
  const ByteVector sum = kMayOverflow ? hn::SaturatedAdd(a, b) : hn::Add(a, b);
  b = kMayOverflow ? hn::SaturatedSub(a, b) : hn::Sub(a, b);
  a = sum;
}

template <bool kMayOverflow>
HWY_INLINE void Butterflies(ByteVector& a, ByteVector& b, ByteVector& c, ByteVector& d) {
  Butterfly<kMayOverflow>(a, b);
  Butterfly<kMayOverflow>(c, d);
  Butterfly<kMayOverflow>(a, c);
  Butterfly<kMayOverflow>(b, d);
}

// Writes the half transform of `input` to `out`, and returns whether it is exact. A butterfly never
// shrinks the larger of its two values, so a sum that saturated anywhere shows in the result.
HWY_INLINE bool HalfTransform(const ByteTables& tables, const HadamardLayer& input,
                              int8_t* HWY_RESTRICT out) {
  const Bytes d;
  ByteVector lowest = hn::Zero(d);
  ByteVector highest = hn::Zero(d);
  for (size_t lane = 0; lane < kRun; lane += hn::Lanes(d)) {
    for (size_t run = 0; run < kRuns; run += 8) {
      const uint8_t* bytes = &input[4 * run];
      ByteVector v0 = LookUpRun(tables, bytes, lane);
      ByteVector v1 = LookUpRun(tables, bytes + 4, lane);
      ByteVector v2 = LookUpRun(tables, bytes + 8, lane);
      ByteVector v3 = LookUpRun(tables, bytes + 12, lane);
      Butterflies<false>(v0, v1, v2, v3);
      ByteVector v4 = LookUpRun(tables, bytes + 16, lane);
      ByteVector v5 = LookUpRun(tables, bytes + 20, lane);
      ByteVector v6 = LookUpRun(tables, bytes + 24, lane);
      ByteVector v7 = LookUpRun(tables, bytes + 28, lane);
      Butterflies<false>(v4, v5, v6, v7);
      int8_t* to = out + run * kRun + lane;
      const auto finish = [&](ByteVector a, ByteVector b, size_t index) HWY_ATTR {
        hn::Store(hn::SaturatedAdd(a, b), d, to + index * kRun);
        hn::Store(hn::SaturatedSub(a, b), d, to + (index + 4) * kRun);
      };
      finish(v0, v4, 0);
      finish(v1, v5, 1);
      finish(v2, v6, 2);
      finish(v3, v7, 3);
    }
    constexpr size_t kQuarter = kHadamardOrder / 4;
    for (int8_t* at = out + lane; at < out + kQuarter; at += kRun) {
      ByteVector v0 = hn::Load(d, at);
      ByteVector v1 = hn::Load(d, at + kQuarter);
      ByteVector v2 = hn::Load(d, at + 2 * kQuarter);
      ByteVector v3 = hn::Load(d, at + 3 * kQuarter);
      Butterflies<true>(v0, v1, v2, v3);
      hn::Store(v0, d, at);
      hn::Store(v1, d, at + kQuarter);
      hn::Store(v2, d, at + 2 * kQuarter);
      hn::Store(v3, d, at + 3 * kQuarter);
      lowest = hn::Min(lowest, hn::Min(hn::Min(v0, v1), hn::Min(v2, v3)));
      highest = hn::Max(highest, hn::Max(hn::Max(v0, v1), hn::Max(v2, v3)));
    }
  }
  return hn::AllFalse(d,
                      hn::Or(hn::Lt(lowest, hn::Set(d, -126)), hn::Gt(highest, hn::Set(d, 126))));
}

// Bit i of the result is set where values[i] < limits[i], for a run of values.
template <typename T>
HWY_INLINE uint32_t RunBelow(const T* values, const T* limits) {
  const hn::CappedTag<T, kRun> d;
  uint32_t below = 0;
  for (size_t lane = 0; lane < kRun; lane += hn::Lanes(d)) {
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, hn::Lt(hn::LoadU(d, values + lane), hn::LoadU(d, limits + lane)), bytes);
    uint32_t bits = 0;
    std::memcpy(&bits, bytes, sizeof bits);
    below |= bits << lane;
  }
  return below;
}

// Hits are rare and fall anywhere, so they are marked without a branch and visited afterwards.
template <typename T>
HWY_INLINE void CollectHits(const T* values, const T* limits, const Values& offsets,
                            uint32_t first_location, std::vector<Hit>& hits) {
  uint64_t below[kRuns / 2];
  uint32_t occupied = 0;
#pragma GCC unroll 16
  for (size_t word = 0; word < kRuns / 2; ++word) {
    const size_t at = 2 * kRun * word;
    below[word] = RunBelow(values + at, limits + at) |
                  uint64_t{RunBelow(values + at + kRun, limits + at + kRun)} << kRun;
    occupied |= static_cast<uint32_t>(below[word] != 0) << word;
  }
  for (; occupied != 0; occupied &= occupied - 1) {
    const int word = std::countr_zero(occupied);
    for (uint64_t bits = below[word]; bits != 0; bits &= bits - 1) {
      const uint32_t i = 64 * word + std::countr_zero(bits);
      hits.push_back({first_location + i, offsets[i] + values[i]});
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

}  // namespace

void HadamardScanKernel(const HadamardQuery& query, std::span<const HadamardLayer> masks,
                        uint32_t first_location, int radius, std::vector<Hit>& hits) {
  const ByteTables& tables = Tables();
  const size_t layers = query.bits.size();
  alignas(64) Values limits;
  alignas(64) int8_t narrow_limits[kHadamardOrder];
  for (size_t i = 0; i < kHadamardOrder; ++i) {
    limits[i] = static_cast<int16_t>(radius + 1 - query.offsets[i]);
    narrow_limits[i] = static_cast<int8_t>(std::clamp<int16_t>(limits[i], -128, 127));
  }

  alignas(64) HadamardLayer input;
  alignas(64) int8_t transform[kHadamardOrder];
  alignas(64) Values sums;
  for (size_t at = 0; at < masks.size(); at += layers, first_location += kHadamardOrder) {
    if (layers == 1) {
      MaskInput(query, 0, masks[at], input);
      if (HWY_LIKELY(HalfTransform(tables, input, transform))) {
        CollectHits(transform, narrow_limits, query.offsets, first_location, hits);
        continue;
      }
    }
    sums.fill(0);
    for (size_t layer = 0; layer < layers; ++layer) {
      MaskInput(query, layer, masks[at + layer], input);
      if (HalfTransform(tables, input, transform)) {
        AddWidened(transform, sums);
      } else {
        AddPlainHalfTransform(input, sums);
      }
    }
    CollectHits(sums.data(), limits.data(), query.offsets, first_location, hits);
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
      if (Sign(query.known[layer], column) > 0) {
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
