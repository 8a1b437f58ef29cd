#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/binary/kernels/hit.h"
#include "core/binary/kernels/sliced_scan.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// Measures many cues against one tile of kLineLocations addresses after another. It counts as
// sliced_scan.h does, but first copies the tile into a layout of its own, and takes every cue over
// as much of that as fits the first-level cache before it goes on to the rest.
//
// Not thread-safe.
class BatchScan {
 public:
  // With fewer cues, copying the tiles costs more than it saves.
  static constexpr size_t kMinCues = 4;
  // With more, the cues no longer stay in the second-level cache.
  static constexpr size_t kMaxCues = 256;

  // Unless `enough` is 0, a tile may leave out the hits that are farther than so many of its
  // others.
  static std::unique_ptr<BatchScan> Create(size_t bits, std::span<const Cue> cues, size_t enough);
  virtual ~BatchScan() = default;

  // Both add hits to each cue's search, in order, from `count` addresses of which the first is at
  // location `first`. Rows are padded with zeros to whole words, and fill a whole tile. `upcoming`,
  // unless it is null, is another tile to prefetch.
  virtual void ScanRows(const uint64_t* rows, const uint64_t* upcoming, uint32_t first,
                        size_t count, std::span<Search> searches) = 0;
  virtual void ScanSlices(SlicedTable table, uint32_t first, size_t count,
                          std::span<Search> searches) = 0;
};

}  // namespace sdm
