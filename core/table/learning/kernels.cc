#include "core/table/learning/kernels.h"

#include <algorithm>
#include <cstdlib>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/table/learning/kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::table::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Coordinates = hn::CappedTag<double, kBlockRows>;
using Bits = hn::RebindToUnsigned<Coordinates>;
using Paces = hn::CappedTag<float, kPaces>;

// All ones in the lanes whose row is within all `bounds`. A field's coordinates lie `stride` apart.
template <size_t kBounds>
HWY_INLINE hn::Vec<Bits> Inside(const Bound* bounds, const double* coordinates, size_t stride) {
  const Coordinates d;
  auto inside = hn::FirstN(d, kBlockRows);
#pragma GCC unroll 4
  for (const Bound& bound : std::span(bounds, kBounds)) {
    const auto x = hn::LoadU(d, coordinates + bound.field * stride);
    inside = hn::And(inside, hn::Ge(x, hn::Set(d, bound.low)));
    inside = hn::And(inside, hn::Le(x, hn::Set(d, bound.high)));
  }
  return hn::BitCast(Bits(), hn::VecFromMask(d, inside));
}

// Sets bit i of each of the words in `out` to that lane of inside(i, first lane), for i < count.
template <typename Test>
HWY_INLINE void GatherBits(size_t count, const Test& inside, BlockBits& out) {
  const Bits d;
  for (size_t lane = 0; lane < kBlockRows; lane += hn::Lanes(d)) {
    auto bits = hn::Zero(d);
    auto bit = hn::Set(d, 1);
    for (size_t i = 0; i < count; ++i) {
      bits = hn::Or(bits, hn::And(bit, inside(i, lane)));
      bit = hn::Add(bit, bit);
    }
    hn::StoreU(bits, d, &out[lane]);
  }
}

void MatchBoxesKernel(std::span<const Box> boxes, const double* block, BlockBits* out) {
  for (size_t first = 0; first < boxes.size(); first += 64) {
    // Testing the unused bounds as well costs less than a mispredicted loop.
    const auto inside = [&](size_t i, size_t lane) HWY_ATTR {
      return Inside<Box::kMaxBounds>(boxes[first + i].bounds.data(), block + lane, kBlockRows);
    };
    GatherBits(std::min<size_t>(64, boxes.size() - first), inside, out[first / 64]);
  }
}

template <size_t kBounds>
void MatchRowsWithin(const Box& box, const double* columns, size_t rows, BlockBits* out) {
  for (size_t first = 0; first < rows; first += kRowsPerBlockBits) {
    const auto inside = [&](size_t i, size_t lane) HWY_ATTR {
      return Inside<kBounds>(box.bounds.data(), columns + first + i * kBlockRows + lane, rows);
    };
    GatherBits(64, inside, out[first / kRowsPerBlockBits]);
  }
}

void MatchRowsKernel(const Box& box, const double* columns, size_t rows, BlockBits* out) {
  static constexpr std::array kBySize = {MatchRowsWithin<1>, MatchRowsWithin<1>, MatchRowsWithin<2>,
                                         MatchRowsWithin<3>, MatchRowsWithin<4>};
  static_assert(kBySize.size() == Box::kMaxBounds + 1);
  kBySize[box.size](box, columns, rows, out);
}

void SketchDistancesKernel(const uint8_t* sketches, size_t groups, std::span<const uint8_t> cue,
                           int16_t* distances) {
  const hn::CappedTag<int16_t, kSketchGroup / 2> d;
  const hn::Rebind<uint8_t, decltype(d)> bytes;
  const size_t lanes = hn::Lanes(d);
  for (size_t group = 0; group < groups; ++group) {
    for (size_t row = 0; row < kSketchGroup; row += 2 * lanes) {
      const uint8_t* next = sketches + group * cue.size() * kSketchGroup + row;
      auto low = hn::Zero(d);
      auto high = hn::Zero(d);
      for (const uint8_t byte : cue) {
        const auto x = hn::Set(d, byte);
        low = hn::Add(low, hn::Abs(hn::Sub(hn::PromoteTo(d, hn::LoadU(bytes, next)), x)));
        high = hn::Add(high, hn::Abs(hn::Sub(hn::PromoteTo(d, hn::LoadU(bytes, next + lanes)), x)));
        next += kSketchGroup;
      }
      hn::StoreU(low, d, distances + group * kSketchGroup + row);
      hn::StoreU(high, d, distances + group * kSketchGroup + row + lanes);
    }
  }
}

// The compiler has an instruction for this plain loop, and Highway 1.0.3 has not.
void CodeDistancesKernel(const uint8_t* codes, std::span<const uint32_t> rows,
                         std::span<const uint8_t> cue, float* distances) {
  for (const uint32_t row : rows) {
    const uint8_t* code = codes + row * cue.size();
    int sum = 0;
    for (size_t i = 0; i < cue.size(); ++i) sum += std::abs(code[i] - cue[i]);
    *distances++ = static_cast<float>(sum);
  }
}

Weight SumWeightsKernel(std::span<const Selection::Entry> selection, const Weight* weights) {
  const Paces d;
  Weight sum;
  for (size_t pace = 0; pace < kPaces; pace += hn::Lanes(d)) {
    auto mean = hn::Zero(d);
    auto variance = hn::Zero(d);
    for (const Selection::Entry& entry : selection) {
      const Weight& weight = weights[entry.location];
      const auto a = hn::Set(d, entry.activation);
      mean = hn::Add(mean, hn::Mul(hn::Load(d, &weight.mean[pace]), a));
      variance = hn::Add(variance, hn::Mul(hn::Load(d, &weight.variance[pace]), hn::Mul(a, a)));
    }
    hn::Store(mean, d, &sum.mean[pace]);
    hn::Store(variance, d, &sum.variance[pace]);
  }
  return sum;
}

void StepWeightsKernel(std::span<const Selection::Entry> selection, const WeightStep& step,
                       Weight* weights) {
  const Paces d;
  for (size_t pace = 0; pace < kPaces; pace += hn::Lanes(d)) {
    const auto gain = hn::LoadU(d, &step.gain[pace]);
    const auto shrink = hn::LoadU(d, &step.shrink[pace]);
    const auto drift = hn::LoadU(d, &step.drift[pace]);
    const auto max_variance = hn::LoadU(d, &step.max_variance[pace]);
    for (const Selection::Entry& entry : selection) {
      Weight& weight = weights[entry.location];
      const auto a = hn::Set(d, entry.activation);
      const auto variance = hn::Load(d, &weight.variance[pace]);
      const auto mean = hn::Load(d, &weight.mean[pace]);
      const auto change = hn::Sub(drift, hn::Mul(hn::Mul(variance, variance), shrink));
      const auto next = hn::Add(variance, hn::Mul(change, hn::Mul(a, a)));
      hn::Store(hn::Add(mean, hn::Mul(hn::Mul(variance, a), gain)), d, &weight.mean[pace]);
      hn::Store(hn::Min(next, max_variance), d, &weight.variance[pace]);
    }
  }
}

}  // namespace
}  // namespace sdm::table::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm::table {

HWY_EXPORT(MatchBoxesKernel);
HWY_EXPORT(MatchRowsKernel);
HWY_EXPORT(SketchDistancesKernel);
HWY_EXPORT(CodeDistancesKernel);
HWY_EXPORT(SumWeightsKernel);
HWY_EXPORT(StepWeightsKernel);

void MatchBoxes(std::span<const Box> boxes, const double* block, BlockBits* out) {
  HWY_DYNAMIC_DISPATCH(MatchBoxesKernel)(boxes, block, out);
}

void MatchRows(const Box& box, const double* columns, size_t rows, BlockBits* out) {
  HWY_DYNAMIC_DISPATCH(MatchRowsKernel)(box, columns, rows, out);
}

void SketchDistances(const uint8_t* sketches, size_t groups, std::span<const uint8_t> cue,
                     int16_t* distances) {
  HWY_DYNAMIC_DISPATCH(SketchDistancesKernel)(sketches, groups, cue, distances);
}

void CodeDistances(const uint8_t* codes, std::span<const uint32_t> rows,
                   std::span<const uint8_t> cue, float* distances) {
  HWY_DYNAMIC_DISPATCH(CodeDistancesKernel)(codes, rows, cue, distances);
}

Weight SumWeights(std::span<const Selection::Entry> selection, const Weight* weights) {
  return HWY_DYNAMIC_DISPATCH(SumWeightsKernel)(selection, weights);
}

void StepWeights(std::span<const Selection::Entry> selection, const WeightStep& step,
                 Weight* weights) {
  HWY_DYNAMIC_DISPATCH(StepWeightsKernel)(selection, step, weights);
}

}  // namespace sdm::table
#endif
