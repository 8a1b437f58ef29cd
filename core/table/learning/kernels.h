#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/table/learning/box.h"
#include "core/table/types/address.h"

// The boxes' hot loops, dispatched at run time. Vector lanes of floats hold separate rows
// or paces and are never summed, so every instruction set gives the same bits.
namespace sdm::table {

// Boxes are tested against this many addresses at once.
inline constexpr size_t kBlockRows = 4;
using BlockBits = std::array<uint64_t, kBlockRows>;

// `block[field * kBlockRows + row]` is a coordinate. Bit `b % 64` of `out[b / 64][row]` says
// whether box `b` contains that row.
void MatchBoxes(std::span<const Box> boxes, const double* block, BlockBits* out);

inline constexpr size_t kRowsPerBlockBits = 64 * kBlockRows;

// `columns[field * rows + row]` is a coordinate, and `rows` a multiple of kRowsPerBlockBits. Bit
// `i` of `out[g][lane]` says whether `box` contains row `g * kRowsPerBlockBits + i * kBlockRows +
// lane`. No box contains a row of NaN.
void MatchRows(const Box& box, const double* columns, size_t rows, BlockBits* out);

// Each location learns at this many paces at once.
inline constexpr size_t kPaces = 8;
using PerPace = std::array<float, kPaces>;

// A block holds what up to this many outputs have learned. Each location has `width` means in a
// row, one for each output, and then as many variances, which say how unsure it is. So a step
// fetches long runs, and a read only the means. The width is a power of two.
inline constexpr size_t kMostOutputsInBlock = 8;

// For each of the block's outputs, the sum over the selection of mean·a for activations a and,
// unless `variances` is null, that of variance·a².
void SumWeights(std::span<const Selection::Entry> selection, const PerPace* block, size_t width,
                PerPace* means, PerPace* variances);

// For each selected weight of the output:
//   mean += variance·a·gain
//   variance = min(variance + (drift - variance²·shrink)·a², max_variance)
struct WeightStep {
  size_t output;  // Within the block.
  PerPace gain;
  PerPace shrink;
};
void StepWeights(std::span<const Selection::Entry> selection, std::span<const WeightStep> steps,
                 const PerPace& drift, const PerPace& max_variance, PerPace* block, size_t width);

}  // namespace sdm::table
