#include "core/continuous/kernels.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/continuous/kernels.cc"
#include "hwy/foreach_target.h"
// Must follow foreach_target.h.
#include "hwy/contrib/math/math-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace sdm::real::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, kTileSize / 4>;
using Doubles = hn::ScalableTag<double>;
using OneDouble = hn::CappedTag<double, 1>;

// How often a scan looks whether a run of addresses is already out of reach.
constexpr size_t kCoordinatesPerCheck = 16;

// Calls step(tag, i) for each whole vector of `count` doubles, then for each value left over.
template <typename Step>
HWY_INLINE void ForEachVector(size_t count, const Step& step) {
  const size_t lanes = hn::Lanes(Doubles());
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) step(Doubles(), i);
  for (; i < count; ++i) step(OneDouble(), i);
}

HWY_INLINE double Total(hn::Vec<Doubles> sums) {
  return hn::GetLane(hn::SumOfLanes(Doubles(), sums));
}

template <typename Vector>
HWY_INLINE Vector AddSquare(Vector a, Vector b, Vector sum) {
  const Vector difference = hn::Sub(a, b);
  return hn::MulAdd(difference, difference, sum);
}

void ScanTiles(const TileRun* tiles, std::span<const float> query, float bound,
               std::span<float> distances, float* minima) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  for (size_t first = 0; first < distances.size(); first += kTileSize) {
    for (size_t place = 0; place < kTileSize; place += 4 * lanes) {
      const float* run = tiles[first / kTileSize * query.size()].values + place;
      auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
      for (size_t i = 0; i < query.size();) {
        for (const size_t end = std::min(query.size(), i + kCoordinatesPerCheck); i < end; ++i) {
          const auto wanted = hn::Set(d, query[i]);
          sum0 = AddSquare(wanted, hn::Load(d, run), sum0);
          sum1 = AddSquare(wanted, hn::Load(d, run + lanes), sum1);
          sum2 = AddSquare(wanted, hn::Load(d, run + 2 * lanes), sum2);
          sum3 = AddSquare(wanted, hn::Load(d, run + 3 * lanes), sum3);
          run += kTileSize;
        }
        const auto least = hn::Min(hn::Min(sum0, sum1), hn::Min(sum2, sum3));
        if (hn::AllTrue(d, hn::Gt(least, hn::Set(d, bound)))) break;
      }
      const auto keep = [&](hn::Vec<Floats> sum, size_t at) HWY_ATTR {
        hn::StoreU(sum, d, &distances[first + at]);
        hn::StoreU(hn::Min(sum, hn::LoadU(d, minima + at)), d, minima + at);
      };
      keep(sum0, place);
      keep(sum1, place + lanes);
      keep(sum2, place + 2 * lanes);
      keep(sum3, place + 3 * lanes);
    }
  }
}

size_t IndexOfLeast(std::span<const float> values) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  const size_t whole = values.size() / lanes * lanes;
  auto minima = hn::Set(d, values[0]);
  for (size_t i = 0; i < whole; i += lanes) minima = hn::Min(minima, hn::LoadU(d, &values[i]));
  float least = hn::GetLane(hn::MinOfLanes(d, minima));
  for (size_t i = whole; i < values.size(); ++i) least = std::min(least, values[i]);
  size_t index = 0;
  while (index < whole && hn::AllTrue(d, hn::Gt(hn::LoadU(d, &values[index]), hn::Set(d, least)))) {
    index += lanes;
  }
  while (values[index] > least) ++index;
  return index;
}

// Counting has no branch to mispredict, so it beats a selection at this size.
float ValueOfRank(const float* values, size_t rank) {
  if (rank == 0) return values[IndexOfLeast({values, kTileSize})];
  const Floats d;
  const hn::RebindToSigned<Floats> counts;
  auto best = hn::Zero(d);
  for (size_t first = 0; first < kTileSize; first += hn::Lanes(d)) {
    const auto candidates = hn::LoadU(d, values + first);
    auto room = hn::Set(counts, rank + 1);
    for (size_t i = 0; i < kTileSize; ++i) {
      const auto is_below = hn::VecFromMask(d, hn::Lt(hn::Set(d, values[i]), candidates));
      room = hn::Add(room, hn::BitCast(counts, is_below));  // True is -1.
    }
    const auto fits = hn::RebindMask(d, hn::Gt(room, hn::Zero(counts)));
    best = hn::Max(best, hn::IfThenElseZero(fits, candidates));
  }
  return hn::GetLane(hn::MaxOfLanes(d, best));
}

size_t FindAtMost(std::span<const float> values, float bound, uint32_t* indices) {
  const Floats d;
  const size_t lanes = hn::Lanes(d);
  size_t found = 0;
  for (size_t first = 0; first < values.size(); first += lanes) {
    if (hn::AllTrue(d, hn::Gt(hn::LoadU(d, &values[first]), hn::Set(d, bound)))) continue;
    for (size_t i = first; i < first + lanes; ++i) {
      indices[found] = i;
      found += values[i] <= bound ? 1 : 0;
    }
  }
  return found;
}

void MultiplyRows(const double* matrix, ConstSpan vector, Span out) {
  const Doubles d;
  const size_t lanes = hn::Lanes(d);
  for (double& product : out) {
    auto even = hn::Zero(d), odd = even;
    size_t i = 0;
    for (; i + 2 * lanes <= vector.size(); i += 2 * lanes) {
      even = hn::MulAdd(hn::LoadU(d, matrix + i), hn::LoadU(d, &vector[i]), even);
      odd = hn::MulAdd(hn::LoadU(d, matrix + i + lanes), hn::LoadU(d, &vector[i + lanes]), odd);
    }
    double sum = Total(hn::Add(even, odd));
    for (; i < vector.size(); ++i) sum += matrix[i] * vector[i];
    product = sum;
    matrix += vector.size();
  }
}

HWY_INLINE void AddMultiple(double factor, const double* values, size_t count, double* sum) {
  ForEachVector(count, [&](auto d, size_t i) HWY_ATTR {
    const auto value = hn::LoadU(d, values + i);
    hn::StoreU(hn::MulAdd(hn::Set(d, factor), value, hn::LoadU(d, sum + i)), d, sum + i);
  });
}

void AddWeightedRows(const double* matrix, ConstSpan weights, Span sum) {
  for (const double weight : weights) {
    AddMultiple(weight, matrix, sum.size(), sum.data());
    matrix += sum.size();
  }
}

void AddWeightedDifference(double weight, const double* a, const double* b, Span sum) {
  ForEachVector(sum.size(), [&](auto d, size_t i) HWY_ATTR {
    const auto difference = hn::Sub(hn::LoadU(d, a + i), hn::LoadU(d, b + i));
    hn::StoreU(hn::MulAdd(hn::Set(d, weight), difference, hn::LoadU(d, &sum[i])), d, &sum[i]);
  });
}

void AddOuterProduct(ConstSpan left, ConstSpan right, double* matrix) {
  for (const double factor : left) {
    AddMultiple(factor, right.data(), right.size(), matrix);
    matrix += right.size();
  }
}

double ScaleDifference(ConstSpan values, const double* origin, const double* scales, double limit,
                       double* out) {
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    const auto difference = hn::Sub(hn::LoadU(d, &values[i]), hn::LoadU(d, origin + i));
    const auto scaled = hn::Mul(difference, hn::LoadU(d, scales + i));
    hn::StoreU(hn::Min(hn::Max(scaled, hn::Set(d, -limit)), hn::Set(d, limit)), d, out + i);
  });
  double squared_length = 0;
  MultiplyRows(out, {out, values.size()}, {&squared_length, 1});
  return squared_length;
}

double ColumnDistances(const double* matrix, ConstSpan point, Span out) {
  std::ranges::fill(out, 0.0);
  for (const double coordinate : point) {
    ForEachVector(out.size(), [&](auto d, size_t i) HWY_ATTR {
      const auto sum = hn::LoadU(d, &out[i]);
      hn::StoreU(AddSquare(hn::Set(d, coordinate), hn::LoadU(d, matrix + i), sum), d, &out[i]);
    });
    matrix += out.size();
  }
  const Doubles d;
  auto minima = hn::Set(d, std::numeric_limits<double>::max());
  size_t i = 0;
  for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d)) {
    minima = hn::Min(minima, hn::LoadU(d, &out[i]));
  }
  double least = hn::GetLane(hn::MinOfLanes(d, minima));
  for (; i < out.size(); ++i) least = std::min(least, out[i]);
  return least;
}

double Boltzmann(Span values, double least, double temperature) {
  // Smaller weights change no sum, and their products would be subnormal, which is slow.
  constexpr double kLowestExponent = -100;
  double total = 0;
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    const auto excess = hn::Sub(hn::Set(d, least), hn::LoadU(d, &values[i]));
    const auto exponent = hn::Div(excess, hn::Set(d, temperature));
    const auto lowest = hn::Set(d, kLowestExponent);
    const auto weight =
        hn::IfThenElseZero(hn::Gt(exponent, lowest), hn::Exp(d, hn::Max(exponent, lowest)));
    hn::StoreU(weight, d, &values[i]);
    total += hn::GetLane(hn::SumOfLanes(d, weight));
  });
  return total;
}

void MoveColumns(ConstSpan point, ConstSpan rates, double* matrix) {
  for (const double coordinate : point) {
    ForEachVector(rates.size(), [&](auto d, size_t i) HWY_ATTR {
      const auto value = hn::LoadU(d, matrix + i);
      const auto way = hn::Sub(hn::Set(d, coordinate), value);
      hn::StoreU(hn::MulAdd(hn::LoadU(d, &rates[i]), way, value), d, matrix + i);
    });
    matrix += rates.size();
  }
}

}  // namespace sdm::real::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sdm::real {

HWY_EXPORT(ScanTiles);
HWY_EXPORT(ValueOfRank);
HWY_EXPORT(IndexOfLeast);
HWY_EXPORT(FindAtMost);
HWY_EXPORT(AddWeightedDifference);
HWY_EXPORT(MultiplyRows);
HWY_EXPORT(AddWeightedRows);
HWY_EXPORT(AddOuterProduct);
HWY_EXPORT(ScaleDifference);
HWY_EXPORT(ColumnDistances);
HWY_EXPORT(Boltzmann);
HWY_EXPORT(MoveColumns);

void ScanTiles(const TileRun* tiles, std::span<const float> query, float bound,
               std::span<float> distances, float* minima) {
  HWY_DYNAMIC_DISPATCH(ScanTiles)(tiles, query, bound, distances, minima);
}

size_t FindAtMost(std::span<const float> values, float bound, uint32_t* indices) {
  return HWY_DYNAMIC_DISPATCH(FindAtMost)(values, bound, indices);
}

void MultiplyRows(const double* matrix, ConstSpan vector, Span out) {
  HWY_DYNAMIC_DISPATCH(MultiplyRows)(matrix, vector, out);
}

void AddWeightedRows(const double* matrix, ConstSpan weights, Span sum) {
  HWY_DYNAMIC_DISPATCH(AddWeightedRows)(matrix, weights, sum);
}

void AddOuterProduct(ConstSpan left, ConstSpan right, double* matrix) {
  HWY_DYNAMIC_DISPATCH(AddOuterProduct)(left, right, matrix);
}

double ScaleDifference(ConstSpan values, const double* origin, const double* scales, double limit,
                       double* out) {
  return HWY_DYNAMIC_DISPATCH(ScaleDifference)(values, origin, scales, limit, out);
}

double ColumnDistances(const double* matrix, ConstSpan point, Span out) {
  return HWY_DYNAMIC_DISPATCH(ColumnDistances)(matrix, point, out);
}

float ValueOfRank(const float* values, size_t rank) {
  return HWY_DYNAMIC_DISPATCH(ValueOfRank)(values, rank);
}

size_t IndexOfLeast(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(IndexOfLeast)(values);
}

void AddWeightedDifference(double weight, const double* a, const double* b, Span sum) {
  HWY_DYNAMIC_DISPATCH(AddWeightedDifference)(weight, a, b, sum);
}

double Boltzmann(Span values, double least, double temperature) {
  return HWY_DYNAMIC_DISPATCH(Boltzmann)(values, least, temperature);
}

void MoveColumns(ConstSpan point, ConstSpan rates, double* matrix) {
  HWY_DYNAMIC_DISPATCH(MoveColumns)(point, rates, matrix);
}

}  // namespace sdm::real
#endif
