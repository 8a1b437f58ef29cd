#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/binary/kernels/hit.h"

// Scans addresses that are stored bit-sliced: a slice holds one address bit of every location.
//
// The distance from cue q to address a is |a| + |q| - 2|a AND q|, so a scan adds up only the slices
// where the cue has a one, or only those where it has a zero. It reads at most half of the table,
// and it counts with plain logic operations, 512 locations at a time.
namespace sdm {

inline constexpr size_t kLineLocations = 512;
inline constexpr size_t kLineWords = kLineLocations / 64;

// One cache line of a slice. Its location i is bit i % 64 of word i / 64.
struct alignas(64) Line {
  uint64_t words[kLineWords];
};

// A table has a slice for each address bit, one of zeros, and then the binary digits of each
// location's count of ones, lowest first. They lie one after another, so a lone cue reads some
// pages whole and others not at all: processors fetch all of a page of which half is read.
struct SliceLayout {
  SliceLayout(size_t address_bits, size_t slice_lines);

  size_t slices() const { return zeros + 1 + count_digits; }
  size_t IndexOf(size_t slice, size_t line) const { return slice * slice_step + line; }

  size_t zeros;         // The index of the slice of zeros.
  size_t count_digits;  // How many slices follow it.
  size_t slice_step;
};

// A table's address slices, from one of its lines on.
struct SlicedTable {
  const Line* lines;
  size_t slice_step;
};

// The offsets of some slices, in words, padded with the slice of zeros to whole groups. Then comes
// a group of their next lines, to be prefetched.
using SliceList = std::vector<size_t>;
inline constexpr size_t kSliceGroup = 8;

SliceList ListSlices(const SliceLayout& layout, std::span<const uint32_t> address_bits);

struct SlicedQuery {
  // The slices to add up: where the cue has a one or, if `counts_zeros`, a zero.
  SliceList counted;
  bool counts_zeros = false;
  // The slices of the known bits, or empty if all are known.
  SliceList known;
  int cue_ones = 0;
};

// Fills in the counts of ones of the first `lines` from their address slices.
void CountTableOnes(const SliceLayout& layout, Line* table, size_t lines);

// Appends the locations within `radius`, in order, from `lines` of each slice. `table` points at
// the first of them, which starts at `first_location`.
void SlicedScan(const SliceLayout& layout, const SlicedQuery& query, const Line* table,
                size_t lines, uint32_t first_location, int radius, std::vector<Hit>& hits);

}  // namespace sdm
