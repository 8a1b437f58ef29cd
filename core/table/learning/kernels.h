#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/table/learning/box.h"
#include "core/table/types/address.h"

// The table memory's hot loops, dispatched at run time. Vector lanes of floats hold separate rows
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

// Rows are compared with a cue in groups of this many.
inline constexpr size_t kSketchGroup = 64;

// `sketches[(group * cue.size() + i) * kSketchGroup + row]` is byte `i` of a row. Sets each row's
// distance, the sum of its bytes' absolute differences from the cue's. At most 128 bytes.
void SketchDistances(const uint8_t* sketches, size_t groups, std::span<const uint8_t> cue,
                     int16_t* distances);

// The same distance from `cue` to each of `rows` of `codes`, which are as long as it is.
void CodeDistances(const uint8_t* codes, std::span<const uint32_t> rows,
                   std::span<const uint8_t> cue, float* distances);

// Each location learns at this many paces at once.
inline constexpr size_t kPaces = 8;
using PerPace = std::array<float, kPaces>;

// What a location believes about one output, and how unsure it is. One cache line.
struct alignas(64) Weight {
  PerPace mean;
  PerPace variance;
};

// The sum over the selection of mean·a, and of variance·a², for activations a.
Weight SumWeights(std::span<const Selection::Entry> selection, const Weight* weights);

// For each selected weight:
//   mean += variance·a·gain
//   variance = min(variance + (drift - variance²·shrink)·a², max_variance)
struct WeightStep {
  PerPace gain;
  PerPace shrink;
  PerPace drift;
  PerPace max_variance;
};
void StepWeights(std::span<const Selection::Entry> selection, const WeightStep& step,
                 Weight* weights);

}  // namespace sdm::table
