#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/binary/kernels/hit.h"

// Scans addresses that are stored bit-sliced: a slice holds one address bit of 512 locations.
//
// The distance from cue q to address a is |a| + |q| - 2|a AND q|, so a scan adds up only the slices
// where the cue has a one, or only those where it has a zero. It reads at most half of the table,
// and it counts with plain logic operations, 512 locations at a time.
namespace sdm {

inline constexpr size_t kTileLocations = 512;

// One cache line. Location i of the tile is bit i % 64 of word i / 64.
struct alignas(64) Slice {
  uint64_t words[kTileLocations / 64];
};

// A tile is a run of slices: one for each address bit, one of zeros, and then the binary digits of
// each location's count of ones, lowest first.
struct TileLayout {
  explicit TileLayout(size_t address_bits);

  size_t zeros;         // The index of the slice of zeros.
  size_t count_digits;  // How many slices follow it.
  size_t slices;
};

// The offsets of some slices within a tile, in words, padded with the slice of zeros to whole
// groups. Then come some offsets into the next tile, to be prefetched.
using SliceList = std::vector<uint32_t>;
inline constexpr size_t kSliceGroup = 8;
inline constexpr size_t kPrefetchSlices = 64;

SliceList ListSlices(const TileLayout& layout, std::span<const uint32_t> address_bits);

struct SlicedQuery {
  // The slices to add up: where the cue has a one or, if `counts_zeros`, a zero.
  SliceList counted;
  bool counts_zeros = false;
  // The slices of the known bits, or empty if all are known.
  SliceList known;
  int cue_ones = 0;
};

// Fills in each tile's counts of ones from its address slices.
void CountTileOnes(const TileLayout& layout, std::span<Slice> tiles);

// Appends the locations within `radius`, in order. The first tile starts at `first_location`.
void SlicedScan(const TileLayout& layout, const SlicedQuery& query, std::span<const Slice> tiles,
                uint32_t first_location, int radius, std::vector<Hit>& hits);

}  // namespace sdm
