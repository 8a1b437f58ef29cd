#include "core/continuous/kernels/real_kernels.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/continuous/kernels/real_kernels.cc"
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

// Four rows at a time share the loads of the vector, and keep four sums in flight.
void MultiplyRows(const double* matrix, ConstSpan vector, Span out) {
  const Doubles d;
  const size_t width = vector.size();
  const size_t whole = width / hn::Lanes(d) * hn::Lanes(d);
  for (size_t first = 0; first < out.size(); first += 4) {
    // Past the end, the last row is done again.
    const auto index = [&](size_t i) { return std::min(first + i, out.size() - 1); };
    const std::array rows = {matrix + index(0) * width, matrix + index(1) * width,
                             matrix + index(2) * width, matrix + index(3) * width};
    auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    for (size_t i = 0; i < whole; i += hn::Lanes(d)) {
      const auto values = hn::LoadU(d, &vector[i]);
      sum0 = hn::MulAdd(hn::LoadU(d, rows[0] + i), values, sum0);
      sum1 = hn::MulAdd(hn::LoadU(d, rows[1] + i), values, sum1);
      sum2 = hn::MulAdd(hn::LoadU(d, rows[2] + i), values, sum2);
      sum3 = hn::MulAdd(hn::LoadU(d, rows[3] + i), values, sum3);
    }
    std::array sums = {Total(sum0), Total(sum1), Total(sum2), Total(sum3)};
    for (size_t row = 0; row < 4 && first + row < out.size(); ++row) {
      for (size_t i = whole; i < width; ++i) sums[row] += rows[row][i] * vector[i];
      out[first + row] = sums[row];
    }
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

void MixDifferences(std::span<const double* const> rows, const double* weights,
                    const double* origin, Span out) {
  ForEachVector(out.size(), [&](auto d, size_t i) HWY_ATTR {
    const auto from = hn::LoadU(d, origin + i);
    const auto add = [&](size_t row, auto sum) HWY_ATTR {
      return hn::MulAdd(hn::Set(d, weights[row]), hn::Sub(hn::LoadU(d, rows[row] + i), from), sum);
    };
    auto even = hn::Zero(d), odd = even;  // One running sum would wait on itself.
    size_t row = 0;
    for (; row + 2 <= rows.size(); row += 2) {
      even = add(row, even);
      odd = add(row + 1, odd);
    }
    hn::StoreU(hn::Add(row < rows.size() ? add(row, even) : even, odd), d, &out[i]);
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

HWY_INLINE double Least(ConstSpan values) {
  const Doubles d;
  auto minima = hn::Set(d, std::numeric_limits<double>::max());
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    minima = hn::Min(minima, hn::LoadU(d, &values[i]));
  }
  double least = hn::GetLane(hn::MinOfLanes(d, minima));
  for (; i < values.size(); ++i) least = std::min(least, values[i]);
  return least;
}

// Adds the terms of `kRows` coordinates to each sum, which is loaded and stored once for them all.
template <size_t kRows>
HWY_INLINE void AddSquares(const double* matrix, size_t columns, const double* point,
                           double* sums) {
  std::array<double, kRows> coordinates;  // A copy, which the stores cannot alias.
  std::copy_n(point, kRows, coordinates.begin());
  ForEachVector(columns, [&](auto d, size_t i) HWY_ATTR {
    auto sum = hn::LoadU(d, sums + i);
#pragma GCC unroll 4
    for (size_t row = 0; row < kRows; ++row) {
      sum = AddSquare(hn::Set(d, coordinates[row]), hn::LoadU(d, matrix + row * columns + i), sum);
    }
    hn::StoreU(sum, d, sums + i);
  });
}

void ColumnDistances(const double* matrix, size_t columns, ConstSpan points, Span out, Span least) {
  constexpr size_t kBlock = 4;
  const size_t width = points.size() / least.size();
  std::ranges::fill(out, 0.0);
  for (size_t row = 0; row < width;) {
    const bool whole_block = row + kBlock <= width;
    for (size_t point = 0; point < least.size(); ++point) {
      const double* coordinates = &points[point * width + row];
      if (whole_block) {
        AddSquares<kBlock>(matrix + row * columns, columns, coordinates, &out[point * columns]);
      } else {
        AddSquares<1>(matrix + row * columns, columns, coordinates, &out[point * columns]);
      }
    }
    row += whole_block ? kBlock : 1;
  }
  for (size_t i = 0; i < least.size(); ++i) least[i] = Least(out.subspan(i * columns, columns));
}

double Boltzmann(Span values, double least, double temperature) {
  // Smaller weights change no sum, and their products would be subnormal, which is slow.
  constexpr double kLowestExponent = -100;
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    const auto excess = hn::Sub(hn::Set(d, least), hn::LoadU(d, &values[i]));
    const auto exponent = hn::Div(excess, hn::Set(d, temperature));
    const auto lowest = hn::Set(d, kLowestExponent);
    const auto weight =
        hn::IfThenElseZero(hn::Gt(exponent, lowest), hn::Exp(d, hn::Max(exponent, lowest)));
    hn::StoreU(weight, d, &values[i]);
  });
  const Doubles d;
  auto sums = hn::Zero(d);
  size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d))
    sums = hn::Add(sums, hn::LoadU(d, &values[i]));
  return std::accumulate(values.begin() + i, values.end(), Total(sums));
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
HWY_EXPORT(MixDifferences);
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

void ColumnDistances(const double* matrix, size_t columns, ConstSpan points, Span out, Span least) {
  HWY_DYNAMIC_DISPATCH(ColumnDistances)(matrix, columns, points, out, least);
}

float ValueOfRank(const float* values, size_t rank) {
  return HWY_DYNAMIC_DISPATCH(ValueOfRank)(values, rank);
}

size_t IndexOfLeast(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(IndexOfLeast)(values);
}

void MixDifferences(std::span<const double* const> rows, const double* weights,
                    const double* origin, Span out) {
  HWY_DYNAMIC_DISPATCH(MixDifferences)(rows, weights, origin, out);
}

double Boltzmann(Span values, double least, double temperature) {
  return HWY_DYNAMIC_DISPATCH(Boltzmann)(values, least, temperature);
}

void MoveColumns(ConstSpan point, ConstSpan rates, double* matrix) {
  HWY_DYNAMIC_DISPATCH(MoveColumns)(point, rates, matrix);
}

}  // namespace sdm::real
#endif
