#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/table/learning/tree.h"

// The hot loops of the trees and the nearest rows, dispatched at run time. Every instruction set
// gives the same bits.
namespace sdm::table {

// Moves the rows that are at node `index` to its children. `bins` are those of its field.
void DescendRows(Tree::Node node, uint8_t index, const uint8_t* bins, std::span<uint8_t> nodes);

inline constexpr size_t kMostTrees = 256;
using ByTree = std::array<uint8_t, kMostTrees>;

// One split of each of many trees, side by side: the index of its node, and that node's members.
struct Splits {
  // No row is ever at this node, so a tree with fewer splits can fill the rest with it.
  static constexpr uint8_t kNone = UINT8_MAX;

  ByTree node, field_low_byte, field_high_byte, low, span, next;
};

// Sets a row's leaf in each of the first `trees`. A tree's `splits` are in the order of its nodes.
void DescendTrees(std::span<const Splits> splits, size_t trees, std::span<const uint8_t> bins,
                  ByTree& leaves);

// The search for a leaf's best split. A side's worth is its slope squared over its damped
// curvature.
struct SplitSearch {
  Sums total;
  float damping;
  float least_rows;  // On either side.
  float best;        // The worth of both sides.
};

// The bin whose split is worth most, if that beats `search.best`, which it then raises. One side is
// that bin and, if they are `ordered`, those below it.
std::optional<uint8_t> FindBetterSplit(std::span<const Sums> histogram, bool ordered,
                                       SplitSearch& search);

// Rows are compared with a cue in groups of this many.
inline constexpr size_t kSketchGroup = 64;

// Where byte `i` of a row's sketch lies, among sketches of `bytes` each. A group has all its rows'
// first bytes, then the second ones, and so on, and the rows of its two halves alternate.
inline size_t SketchPlace(size_t row, size_t i, size_t bytes) {
  constexpr size_t kHalf = kSketchGroup / 2;
  return (row / kSketchGroup * bytes + i) * kSketchGroup + row % kHalf * 2 + row / kHalf % 2;
}

// Sets each row's distance, the sum of its bytes' absolute differences from the cue's, which are at
// most 128. `sums` has the sum of each row's bytes, in whole groups.
void SketchDistances(const uint8_t* sketches, std::span<const uint16_t> sums,
                     std::span<const uint8_t> cue, int16_t* distances);

// The same distance from `cue` to each of `rows` of `codes`, which are as long as it is.
void CodeDistances(const uint8_t* codes, std::span<const uint32_t> rows,
                   std::span<const uint8_t> cue, float* distances);

// A candidate has its distance above its row, so that they sort by distance.
inline uint64_t Candidate(int distance, size_t row) {
  return static_cast<uint64_t>(distance) << 32 | row;
}

// Leaves the `count` least of `candidates`, in order. No two may be equal.
void KeepLeast(size_t count, std::vector<uint64_t>& candidates);

inline constexpr int16_t kFarthest = INT16_MAX;

// Sets `found` to the `count` least of `distances`, in order, but takes none that is kFarthest. The
// distances come in whole groups.
void FindLeast(std::span<const int16_t> distances, size_t count, std::vector<uint64_t>& found);

// A row of a symmetric system of equations, with its right-hand sides after the matrix.
inline constexpr size_t kEquationWidth = 64;
struct alignas(64) Equation : std::array<float, kEquationWidth> {};

// Gaussian elimination on the upper triangle and `sides` more columns. All other cells must be
// initialised, and mean nothing afterwards.
void Eliminate(std::span<Equation> system, size_t sides);

}  // namespace sdm::table
