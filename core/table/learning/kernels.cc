#include "core/table/learning/kernels.h"

#include <algorithm>
#include <bit>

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

template <size_t kWidth, bool kWithVariances>
void SumBlock(std::span<const Selection::Entry> selection, const PerPace* block, PerPace* means,
              PerPace* variances) {
  constexpr size_t kCells = kWithVariances ? 2 * kWidth : kWidth;
  constexpr size_t kEntriesAhead = 12;
  const Paces d;
  for (size_t pace = 0; pace < kPaces; pace += hn::Lanes(d)) {
    hn::Vec<Paces> sums[kCells];
    for (auto& sum : sums) sum = hn::Zero(d);
    for (size_t i = 0; i < selection.size(); ++i) {
      if (kWidth == kMostOutputsInBlock && i + kEntriesAhead < selection.size()) {
        const PerPace* ahead = block + 2 * kWidth * selection[i + kEntriesAhead].location;
        for (size_t cell = 0; cell < kCells; cell += 2) __builtin_prefetch(ahead + cell);
      }
      const PerPace* cells = block + 2 * kWidth * selection[i].location;
      const auto a = hn::Set(d, selection[i].activation);
#pragma GCC unroll 16
      for (size_t cell = 0; cell < kCells; ++cell) {
        const auto factor = cell < kWidth ? a : hn::Mul(a, a);
        sums[cell] = hn::Add(sums[cell], hn::Mul(hn::LoadU(d, &cells[cell][pace]), factor));
      }
    }
    for (size_t cell = 0; cell < kCells; ++cell) {
      hn::StoreU(sums[cell], d, &(cell < kWidth ? means[cell] : variances[cell - kWidth])[pace]);
    }
  }
}

template <bool kWithVariances>
constexpr std::array kSumsByLogWidth = {SumBlock<1, kWithVariances>, SumBlock<2, kWithVariances>,
                                        SumBlock<4, kWithVariances>, SumBlock<8, kWithVariances>};

void SumWeightsKernel(std::span<const Selection::Entry> selection, const PerPace* block,
                      size_t width, PerPace* means, PerPace* variances) {
  const auto& sums = variances == nullptr ? kSumsByLogWidth<false> : kSumsByLogWidth<true>;
  sums[std::countr_zero(width)](selection, block, means, variances);
}

void StepWeightsKernel(std::span<const Selection::Entry> selection,
                       std::span<const WeightStep> steps, const PerPace& drifts,
                       const PerPace& max_variances, PerPace* block, size_t width) {
  const Paces d;
  for (size_t pace = 0; pace < kPaces; pace += hn::Lanes(d)) {
    const auto drift = hn::LoadU(d, &drifts[pace]);
    const auto max_variance = hn::LoadU(d, &max_variances[pace]);
    for (const Selection::Entry& entry : selection) {
      PerPace* means = block + 2 * width * entry.location;
      const auto a = hn::Set(d, entry.activation);
      for (const WeightStep& step : steps) {
        float* mean = &means[step.output][pace];
        float* variances = &means[width + step.output][pace];
        const auto variance = hn::LoadU(d, variances);
        const auto shrunk = hn::Mul(hn::Mul(variance, variance), hn::LoadU(d, &step.shrink[pace]));
        const auto next = hn::Add(variance, hn::Mul(hn::Sub(drift, shrunk), hn::Mul(a, a)));
        const auto move = hn::Mul(hn::Mul(variance, a), hn::LoadU(d, &step.gain[pace]));
        hn::StoreU(hn::Add(hn::LoadU(d, mean), move), d, mean);
        hn::StoreU(hn::Min(next, max_variance), d, variances);
      }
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
HWY_EXPORT(SumWeightsKernel);
HWY_EXPORT(StepWeightsKernel);

void MatchBoxes(std::span<const Box> boxes, const double* block, BlockBits* out) {
  HWY_DYNAMIC_DISPATCH(MatchBoxesKernel)(boxes, block, out);
}

void MatchRows(const Box& box, const double* columns, size_t rows, BlockBits* out) {
  HWY_DYNAMIC_DISPATCH(MatchRowsKernel)(box, columns, rows, out);
}

void SumWeights(std::span<const Selection::Entry> selection, const PerPace* block, size_t width,
                PerPace* means, PerPace* variances) {
  HWY_DYNAMIC_DISPATCH(SumWeightsKernel)(selection, block, width, means, variances);
}

void StepWeights(std::span<const Selection::Entry> selection, std::span<const WeightStep> steps,
                 const PerPace& drift, const PerPace& max_variance, PerPace* block, size_t width) {
  HWY_DYNAMIC_DISPATCH(StepWeightsKernel)(selection, steps, drift, max_variance, block, width);
}

}  // namespace sdm::table
#endif
