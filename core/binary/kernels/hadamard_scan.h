#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/binary/kernels/hit.h"

// Finds the distances to a block's 1,024 generated addresses with one Walsh-Hadamard transform. It
// runs in 8-bit lanes, and the rare blocks that saturate them are redone in 16.
namespace sdm {

inline constexpr size_t kHadamardOrder = 1024;

// One bit for each column of the Hadamard matrix. An address wider than the matrix takes several
// layers.
using HadamardLayer = std::array<uint8_t, kHadamardOrder / 8>;

// Columns are shuffled in a layer so that the scan, which shuffles as it goes, ends in order.
constexpr size_t ByteOfColumn(size_t column) { return column % 8 * 16 + column / 64; }
constexpr size_t BitOfColumn(size_t column) { return column / 8 % 2 * 4 + column / 16 % 4; }

inline bool GetColumn(const HadamardLayer& layer, size_t column) {
  return ((layer[ByteOfColumn(column)] >> BitOfColumn(column)) & 1) != 0;
}

inline void SetColumnIf(bool value, HadamardLayer& layer, size_t column) {
  layer[ByteOfColumn(column)] |= static_cast<int>(value) << BitOfColumn(column);
}

// For a block with layers `mask`, the distance to location i is
//   offsets[i] + the sum over layers of HalfTransform((mask & known) ^ bits)[i],
// where HalfTransform takes a one as +1/2 and a zero as -1/2.
//
// Columns outside `known` hold fixed random filler in `bits`, and `offsets` cancels it. With
// filler the transform's values are small at every address width, so they fit 8-bit lanes.
struct HadamardQuery {
  std::vector<HadamardLayer> bits;
  std::vector<HadamardLayer> known;
  std::array<int16_t, kHadamardOrder> offsets;
};

// The offsets that go with `query`'s known columns and filler.
std::array<int16_t, kHadamardOrder> HadamardOffsets(const HadamardQuery& query);

// Appends the locations within `radius`, in order. `masks` holds each block's layers in turn, and
// its first block starts at `first_location`.
void HadamardScan(const HadamardQuery& query, std::span<const HadamardLayer> masks,
                  uint32_t first_location, int radius, std::vector<Hit>& hits);

}  // namespace sdm
