#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/page_buffer.h"
#include "core/base/state_io.h"
#include "core/binary/kernels/counter_kernels.h"
#include "core/binary/types/config.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// What one write adds to each location that it selects.
struct Increment {
  // Steps up where `data` has a one, and down where it has a zero, `times` over.
  Increment(PackedRow data, size_t bits, uint32_t times = 1);

  std::vector<int8_t> steps;  // Padded like a row.
  uint64_t ones;
  uint32_t weight;
};

// Every location's counters. A row starts at 8 bits a counter and moves to a wider one when a
// counter is about to overflow. Widening single rows keeps one much-written item from widening
// the whole memory, since its locations are spread over all of it.
//
// Const methods may run side by side, and so may changes to different locations.
class CounterStore {
 public:
  // Locations count from 0 here, and from `first` in saved records.
  static absl::StatusOr<std::unique_ptr<CounterStore>> Allocate(const BinaryConfig& config,
                                                                uint32_t first = 0);
  // The size before any row widens.
  static size_t BaseBytes(const BinaryConfig& config);
  ~CounterStore();

  uint32_t locations() const { return locations_; }
  size_t data_bits() const { return data_bits_; }
  size_t row_length() const { return length_; }
  size_t wide_bytes() const { return wide_bytes_; }

  uint64_t writes(uint32_t location) const { return headers_[location].writes; }
  // Over all the bits of all its writes.
  uint64_t ones(uint32_t location) const { return headers_[location].ones; }
  // Valid until the location next changes.
  CounterRow row(uint32_t location) const {
    const Header& header = headers_[location];
    return {header.wide_row != nullptr ? header.wide_row : NarrowRow(location),
            size_t{1} << header.widenings, length_};
  }
  void PrefetchHeader(uint32_t location) const { __builtin_prefetch(&headers_[location]); }

  // The most that `more_writes` writes to `location` can add to wide_bytes().
  size_t GrowthBound(uint32_t location, uint64_t more_writes) const;
  // False if no location can widen within `more_writes` writes.
  bool MayWiden(uint64_t more_writes) const;

  void Add(std::span<const uint32_t> locations, const Increment& increment);
  void Clear(uint32_t location);
  // Fills in a location that is clear. No counter's magnitude may exceed `writes`.
  void Set(uint32_t location, uint64_t writes, std::span<const int64_t> counters);

  // A saved store is the records of its written locations, in any order, and then an end mark.
  void SaveLocation(uint32_t location, StateWriter& out) const;
  static void SaveEnd(StateWriter& out);
  // Fills an empty store from the records of `saved`, passing over those that are not its own.
  void Load(StateReader& in, LocationRange saved);
  // Copies the records up to the end mark, and not the mark.
  static void CopyRecords(StateReader& in, size_t data_bits, StateWriter& out);

 private:
  // All zeros for a location that was never written.
  struct Header {
    uint64_t writes;
    uint64_t ones;
    void* wide_row;       // Owned.
    uint32_t peak_bound;  // No counter's magnitude is larger. Unused once they have 64 bits.
    uint8_t widenings;
  };

  CounterStore(const BinaryConfig& config, uint32_t first, PageBuffer header_pages,
               PageBuffer narrow_pages);

  int8_t* NarrowRow(uint32_t location) const { return narrow_rows_ + location * length_; }
  void MakeRoom(uint32_t location, uint32_t steps);
  void Widen(uint32_t location, uint8_t widenings);
  void FreeWideRow(Header& header);
  void RaiseHighestBound(uint64_t bound);

  const uint32_t first_;
  const uint32_t locations_;
  const size_t data_bits_;
  const size_t length_;
  PageBuffer header_pages_;
  PageBuffer narrow_pages_;
  Header* const headers_;
  int8_t* const narrow_rows_;
  std::atomic<size_t> wide_bytes_ = 0;
  std::atomic<uint64_t> highest_bound_ = 0;  // At least every peak_bound.
};

}  // namespace sdm
