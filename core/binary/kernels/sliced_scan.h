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

// A table is a run of slices: one for each address bit, one of zeros, and then the binary digits of
// each location's count of ones, lowest first.
struct SliceLayout {
  SliceLayout(size_t address_bits, size_t slice_lines);

  size_t zeros;         // The index of the slice of zeros.
  size_t count_digits;  // How many slices follow it.
  size_t stride;        // The lines from the start of one slice to the next.

  size_t lines() const { return (zeros + 1 + count_digits) * stride; }
};

// The offsets of some slices, in words, padded with the slice of zeros to whole groups. Then come
// some offsets of their next lines, to be prefetched.
using SliceList = std::vector<size_t>;
inline constexpr size_t kSliceGroup = 8;
inline constexpr size_t kPrefetchSlices = 64;

SliceList ListSlices(const SliceLayout& layout, std::span<const uint32_t> address_bits);

struct SlicedQuery {
  // The slices to add up: where the cue has a one or, if `counts_zeros`, a zero.
  SliceList counted;
  bool counts_zeros = false;
  // The slices of the known bits, or empty if all are known.
  SliceList known;
  int cue_ones = 0;
};

// Fills in the counts of ones from the address slices.
void CountTableOnes(const SliceLayout& layout, Line* table);

// Appends the locations of each slice's lines [first, last) that lie within `radius`, in order.
//
// A few lines are best for a batch, whose next cue finds them in the cache. A lone cue should ask
// for whole pages: processors fetch all of a page of which half is read.
void SlicedScan(const SliceLayout& layout, const SlicedQuery& query, const Line* table,
                size_t first, size_t last, int radius, std::vector<Hit>& hits);

}  // namespace sdm
