#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of the continuous models, on the best instruction set that the processor has.
// Matrices are row-major. No result depends on the alignment of a pointer. Distances subtract
// first. That takes twice the operations of a matrix product, but keeps near distances precise.
namespace sdm::real {

using Span = std::span<double>;
using ConstSpan = std::span<const double>;

// A tile holds this many addresses, as `width` runs of one coordinate each.
inline constexpr size_t kTileSize = 64;
struct alignas(64) TileRun {
  float values[kTileSize];
};

// Sets `distances` to the squared distances from `query` to the addresses in `tiles`, and lowers
// minima[i] to the least of those whose place in their tile is i. A distance above `bound` may be
// given as any value above it.
void ScanTiles(const TileRun* tiles, std::span<const float> query, float bound,
               std::span<float> distances, float* minima);

// The value at `rank`, counted from 0, if the kTileSize `values` were sorted. None is negative.
float ValueOfRank(const float* values, size_t rank);

// The index of the first of the least values.
size_t IndexOfLeast(std::span<const float> values);

// Writes the indices of the values up to `bound` to `indices`, in order, and returns their number.
// `values` is a whole number of tiles, and `indices` has room for as many.
size_t FindAtMost(std::span<const float> values, float bound, uint32_t* indices);

// out[r] = the dot product of row r and `vector`.
void MultiplyRows(const double* matrix, ConstSpan vector, Span out);

// sum += weights[r] * row r, for every r.
void AddWeightedRows(const double* matrix, ConstSpan weights, Span sum);

// out = the sum of weights[r] * (rows[r] - origin).
void MixDifferences(std::span<const double* const> rows, const double* weights,
                    const double* origin, Span out);

// row r += left[r] * right, for every r.
void AddOuterProduct(ConstSpan left, ConstSpan right, double* matrix);

// out = (values - origin) * scales, kept within ±limit. Returns its squared length.
double ScaleDifference(ConstSpan values, const double* origin, const double* scales, double limit,
                       double* out);

// For each point, a row of `out` with its squared distance to each of the matrix's `columns`, and
// in `least` the least of them. The matrix is fetched once for all the points.
void ColumnDistances(const double* matrix, size_t columns, ConstSpan points, Span out, Span least);

// Replaces each value v, none of them under `least`, by exp((least - v) / temperature). Returns
// their sum.
double Boltzmann(Span values, double least, double temperature);

// column c += rates[c] * (point - column c), for every c.
void MoveColumns(ConstSpan point, ConstSpan rates, double* matrix);

}  // namespace sdm::real
