#include "core/table/learning/sample_kernels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/table/learning/sample_kernels.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::table::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Distances = hn::CappedTag<int16_t, kSketchGroup / 2>;

void DescendRowsKernel(Tree::Node node, uint8_t index, const uint8_t* bins,
                       std::span<uint8_t> nodes) {
  for (size_t row = 0; row < nodes.size(); ++row) {
    const uint8_t child = node.next + node.Passes(bins[row]);
    nodes[row] = nodes[row] == index ? child : nodes[row];
  }
}

// Taking every split in a vector of trees costs less than following one path through each tree.
void DescendTreesKernel(std::span<const Splits> splits, size_t trees, std::span<const uint8_t> bins,
                        ByTree& leaves) {
  const hn::CappedTag<uint8_t, 64> d;
  std::array<uint8_t, 128> table = {};  // The bins of so few fields are looked up 16 at a time.
  std::copy_n(bins.begin(), std::min(bins.size(), table.size()), table.begin());
  const auto tested_bins = [&](const Splits& split, size_t first) HWY_ATTR {
#if HWY_TARGET != HWY_SCALAR
    if (bins.size() <= table.size()) {
      const auto fields = hn::LoadU(d, &split.field_low_byte[first]);
      const auto look_up = [&](size_t at) HWY_ATTR {
        return hn::TableLookupBytes(hn::LoadDup128(d, &table[at]), hn::And(fields, hn::Set(d, 15)));
      };
      auto found = look_up(0);
      for (size_t at = 16; at < bins.size(); at += 16) {
        const auto is_here = hn::Eq(hn::And(fields, hn::Set(d, 0xF0)), hn::Set(d, at));
        found = hn::IfThenElse(is_here, look_up(at), found);
      }
      return found;
    }
#endif
    std::array<uint8_t, 64> found;
    for (size_t i = 0; i < hn::Lanes(d); ++i)
      found[i] = bins[split.field_high_byte[first + i] << 8 | split.field_low_byte[first + i]];
    return hn::LoadU(d, found.data());
  };
  leaves = {};
  for (const Splits& split : splits) {
    for (size_t first = 0; first < trees; first += hn::Lanes(d)) {
      const auto load = [&](const ByTree& all) HWY_ATTR { return hn::LoadU(d, &all[first]); };
      const auto above_low = hn::Sub(tested_bins(split, first), load(split.low));
      const auto passes = hn::Eq(hn::Min(above_low, load(split.span)), above_low);
      const auto child = hn::Sub(load(split.next), hn::VecFromMask(d, passes));
      const auto is_here = hn::Eq(load(leaves), load(split.node));
      hn::StoreU(hn::IfThenElse(is_here, child, load(leaves)), d, &leaves[first]);
    }
  }
}

std::optional<uint8_t> FindBetterSplitKernel(std::span<const Sums> histogram, bool ordered,
                                             SplitSearch& search) {
  const hn::CappedTag<float, 16> d;
  const size_t lanes = hn::Lanes(d);
  // The running sum waits on itself, so it goes a little ahead of the other work, which fills in.
  constexpr size_t kAhead = 32;
  alignas(64) std::array<Sums, Bins::kMost + 1> sides;
  Sums side = {};
  const auto add_up = [&](size_t first) HWY_ATTR {
    if (first + lanes <= histogram.size() && ordered) {
#pragma GCC unroll 16
      for (size_t i = 0; i < lanes; ++i) sides[first + i] = side += histogram[first + i];
      return;
    }
    for (size_t bin = first; bin < first + lanes; ++bin) {
      // The padding has no rows, and so never wins.
      sides[bin] = side = bin >= histogram.size() ? Sums{}
                          : ordered               ? side + histogram[bin]
                                                  : histogram[bin];
    }
  };
  for (size_t first = 0; first < std::min(kAhead, histogram.size()); first += lanes) add_up(first);

  const auto damping = hn::Set(d, search.damping);
  const auto least_rows = hn::Set(d, search.least_rows);
  std::optional<uint8_t> found;
  for (size_t first = 0; first < histogram.size(); first += lanes) {
    if (first + kAhead < histogram.size()) add_up(first + kAhead);
    hn::Vec<decltype(d)> slope, curvature, rows, unused;
    hn::LoadInterleaved4(d, reinterpret_cast<const float*>(&sides[first]), slope, curvature, rows,
                         unused);
    const auto rest = hn::Sub(hn::Set(d, search.total[0]), slope);
    const auto a = hn::Add(curvature, damping);
    const auto b = hn::Add(hn::Sub(hn::Set(d, search.total[1]), curvature), damping);
    // The worth times both curvatures, which spares nearly every bin a division.
    const auto scaled = hn::Add(hn::Mul(hn::Mul(slope, slope), b), hn::Mul(hn::Mul(rest, rest), a));
    const auto fewer_rows = hn::Min(rows, hn::Sub(hn::Set(d, search.total[2]), rows));
    auto wins = hn::And(hn::Ge(fewer_rows, least_rows), hn::Gt(hn::Min(a, b), hn::Zero(d)));
    wins = hn::And(wins, hn::Gt(scaled, hn::Mul(hn::Mul(hn::Set(d, search.best), a), b)));
    if (hn::AllFalse(d, wins)) continue;
    // The best rises from bin to bin, so these are taken in turn.
    std::array<float, 16> scaleds, as, bs;
    hn::StoreU(hn::IfThenElse(wins, scaled, hn::Set(d, NAN)), d, scaleds.data());
    hn::StoreU(a, d, as.data());
    hn::StoreU(b, d, bs.data());
    for (size_t i = 0; i < lanes; ++i) {
      if (!(scaleds[i] > search.best * as[i] * bs[i])) continue;
      search.best = scaleds[i] / (as[i] * bs[i]);
      found = first + i;
    }
  }
  return found;
}

// |a - b| is 2·max(a, b) - a - b, and only the maxima depend on both the row and the cue.
void SketchDistancesKernel(const uint8_t* sketches, std::span<const uint16_t> sums,
                           std::span<const uint8_t> cue, int16_t* distances) {
  constexpr size_t kHalf = kSketchGroup / 2;
  const hn::RebindToUnsigned<Distances> d;
  const auto cue_sum =
      hn::Set(d, static_cast<uint16_t>(std::accumulate(cue.begin(), cue.end(), 0)));
  const auto store = [&](hn::Vec<decltype(d)> maxima, size_t row) HWY_ATTR {
    const auto both_sums = hn::Add(hn::LoadU(d, &sums[row]), cue_sum);
    const auto distance = hn::Sub(hn::Add(maxima, maxima), both_sums);
    hn::StoreU(hn::BitCast(Distances(), distance), Distances(), distances + row);
  };
  for (size_t first = 0; first < sums.size(); first += kSketchGroup) {
    for (size_t row = 0; row < kHalf; row += hn::Lanes(d)) {
      const uint8_t* next = sketches + first * cue.size() + 2 * row;
      auto both = hn::Zero(d);  // Each lane has the bytes of two rows.
      auto high = hn::Zero(d);
      for (const uint8_t byte : cue) {
#if HWY_TARGET == HWY_SCALAR
        const auto pairs = hn::Set(d, std::max(next[0], byte) | std::max(next[1], byte) << 8);
#else
        const hn::Repartition<uint8_t, decltype(d)> bytes;
        const auto pairs = hn::BitCast(d, hn::Max(hn::LoadU(bytes, next), hn::Set(bytes, byte)));
#endif
        both = hn::Add(both, pairs);
        high = hn::Add(high, hn::ShiftRight<8>(pairs));
        next += kSketchGroup;
      }
      store(hn::Sub(both, hn::ShiftLeft<8>(high)), first + row);
      store(high, first + kHalf + row);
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

// The least distance that `count` of `values` are within, or one short of kFarthest.
int16_t Reach(std::span<const int16_t> values, size_t count) {
  const Distances d;
  int reach = 0;
  for (int bit = 1 << 14; bit > 0; bit /= 2) {
    const auto bound = hn::Set(d, static_cast<int16_t>(reach + bit));
    size_t below = 0;
    for (size_t i = 0; i < values.size(); i += hn::Lanes(d)) {
      below += hn::CountTrue(d, hn::Lt(hn::LoadU(d, &values[i]), bound));
    }
    reach += below < count ? bit : 0;
  }
  return static_cast<int16_t>(std::min(reach, kFarthest - 1));
}

void KeepLeastKernel(size_t count, std::vector<uint64_t>& values) {
  // So few are ranked sooner by comparing all pairs, which takes no branch.
  const hn::CappedTag<int64_t, 8> d;
  std::array<int64_t, 8 * 32> unsorted;
  if (values.size() > 32 * hn::Lanes(d)) {
    const auto kept = values.begin() + std::min(count, values.size());
    std::nth_element(values.begin(), kept, values.end());
    std::sort(values.begin(), kept);
  } else {
    const size_t padded = hwy::RoundUpTo(values.size(), hn::Lanes(d));
    std::fill(std::ranges::copy(values, unsorted.begin()).out, unsorted.begin() + padded,
              INT64_MAX);
    for (size_t i = 0; i < values.size(); ++i) {
      auto less = hn::Zero(d);
      for (size_t j = 0; j < padded; j += hn::Lanes(d)) {
        const auto is_less = hn::Lt(hn::LoadU(d, &unsorted[j]), hn::Set(d, unsorted[i]));
        less = hn::Sub(less, hn::VecFromMask(d, is_less));
      }
      values[hn::GetLane(hn::SumOfLanes(d, less))] = unsorted[i];
    }
  }
  values.resize(std::min(count, values.size()));
}

void FindLeastKernel(std::span<const int16_t> distances, size_t count,
                     std::vector<uint64_t>& found) {
  // Each of these is another row's distance, so at least `count` rows are within their reach.
  std::array<int16_t, 8 * kSketchGroup> storage;
  const auto least =
      std::span(storage).first(std::clamp(std::bit_ceil(4 * count), kSketchGroup, storage.size()));
  const Distances d;
  for (size_t lane = 0; lane < least.size(); lane += hn::Lanes(d)) {
    auto lowest = hn::Set(d, kFarthest);
    for (size_t row = lane; row < distances.size(); row += least.size()) {
      lowest = hn::Min(lowest, hn::LoadU(d, &distances[row]));
    }
    hn::StoreU(lowest, d, &least[lane]);
  }
  const auto beyond = hn::Set(d, static_cast<int16_t>(Reach(least, count) + 1));
  found.clear();
  // The groups with a hit are listed first, since a branch on each would be mispredicted.
  std::array<uint64_t, 64> hits;
  std::array<uint32_t, 64> firsts;
  for (size_t first = 0; first < distances.size();) {
    size_t listed = 0;
    for (; first < distances.size() && listed < hits.size(); first += kSketchGroup) {
      uint64_t group = 0;
      for (size_t i = 0; i < kSketchGroup; i += hn::Lanes(d)) {
        uint64_t bits = 0;
        hn::StoreMaskBits(d, hn::Lt(hn::LoadU(d, &distances[first + i]), beyond),
                          reinterpret_cast<uint8_t*>(&bits));
        group |= bits << i;
      }
      hits[listed] = group;
      firsts[listed] = first;
      listed += group != 0;
    }
    for (size_t i = 0; i < listed; ++i) {
      for (uint64_t bits = hits[i]; bits != 0; bits &= bits - 1) {
        const size_t row = firsts[i] + std::countr_zero(bits);
        found.push_back(Candidate(distances[row], row));
      }
    }
  }
  KeepLeastKernel(count, found);
}

void EliminateKernel(std::span<Equation> system, size_t sides) {
  const hn::CappedTag<float, 16> d;
  const size_t lanes = hn::Lanes(d);
  for (size_t i = 0; i < system.size(); ++i) {
    const Equation& pivot = system[i];
    const float inverse = 1 / pivot[i];
    for (size_t k = (i + 1) / lanes * lanes; k < system.size() + sides; k += lanes) {
      const auto cells = hn::Load(d, &pivot[k]);
      for (size_t j = i + 1; j < std::min(system.size(), k + lanes); ++j) {
        const auto part = hn::Mul(hn::Set(d, pivot[j] * inverse), cells);
        hn::Store(hn::Sub(hn::Load(d, &system[j][k]), part), d, &system[j][k]);
      }
    }
  }
}

}  // namespace
}  // namespace sdm::table::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm::table {

HWY_EXPORT(DescendRowsKernel);
HWY_EXPORT(DescendTreesKernel);
HWY_EXPORT(FindBetterSplitKernel);
HWY_EXPORT(SketchDistancesKernel);
HWY_EXPORT(CodeDistancesKernel);
HWY_EXPORT(KeepLeastKernel);
HWY_EXPORT(FindLeastKernel);
HWY_EXPORT(EliminateKernel);

void DescendRows(Tree::Node node, uint8_t index, const uint8_t* bins, std::span<uint8_t> nodes) {
  HWY_DYNAMIC_DISPATCH(DescendRowsKernel)(node, index, bins, nodes);
}

void DescendTrees(std::span<const Splits> splits, size_t trees, std::span<const uint8_t> bins,
                  ByTree& leaves) {
  HWY_DYNAMIC_DISPATCH(DescendTreesKernel)(splits, trees, bins, leaves);
}

std::optional<uint8_t> FindBetterSplit(std::span<const Sums> histogram, bool ordered,
                                       SplitSearch& search) {
  return HWY_DYNAMIC_DISPATCH(FindBetterSplitKernel)(histogram, ordered, search);
}

void SketchDistances(const uint8_t* sketches, std::span<const uint16_t> sums,
                     std::span<const uint8_t> cue, int16_t* distances) {
  HWY_DYNAMIC_DISPATCH(SketchDistancesKernel)(sketches, sums, cue, distances);
}

void CodeDistances(const uint8_t* codes, std::span<const uint32_t> rows,
                   std::span<const uint8_t> cue, float* distances) {
  HWY_DYNAMIC_DISPATCH(CodeDistancesKernel)(codes, rows, cue, distances);
}

void KeepLeast(size_t count, std::vector<uint64_t>& candidates) {
  HWY_DYNAMIC_DISPATCH(KeepLeastKernel)(count, candidates);
}

void FindLeast(std::span<const int16_t> distances, size_t count, std::vector<uint64_t>& found) {
  HWY_DYNAMIC_DISPATCH(FindLeastKernel)(distances, count, found);
}

void Eliminate(std::span<Equation> system, size_t sides) {
  HWY_DYNAMIC_DISPATCH(EliminateKernel)(system, sides);
}

}  // namespace sdm::table
#endif
