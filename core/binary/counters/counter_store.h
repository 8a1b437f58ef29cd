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

namespace sdm {

// Every location's counters. Fetching rows is most of a call's time, so a row is packed for as long
// as it can be, which with random data is about 22 writes. Then it moves to 8 bits a counter, and
// from there to 16, 32 and 64. Widening single rows keeps one much-written item from widening the
// whole memory, since its locations are spread over all of it.
//
// There is a slot of 8-bit counters for every location, but only those in use take RAM. Each pair
// of locations starts out sharing a slot in the lower half. The first to need 8 bits moves to the
// next free slot in the upper half, and the second then takes the shared one whole.
//
// Rows are fetched at random. Visiting a whole batch's in order gains little, and prefetching them
// from within the scan costs more than it saves.
//
// Const methods may run side by side, and so may changes to different pairs.
class CounterStore {
 public:
  // Locations count from 0 here, and from `first` in saved records.
  static absl::StatusOr<std::unique_ptr<CounterStore>> Allocate(const BinaryConfig& config,
                                                                uint32_t first = 0);
  // The most that it takes while no counter has over 8 bits.
  static size_t BaseBytes(const BinaryConfig& config);
  ~CounterStore();

  uint32_t locations() const { return locations_; }
  size_t data_bits() const { return data_bits_; }
  size_t row_length() const { return length_; }
  size_t wide_bytes() const { return wide_bytes_; }

  uint64_t writes(uint32_t location) const { return headers_[location].writes; }
  // Valid until the location next changes.
  StoredRow row(uint32_t location) const {
    const Header& header = headers_[location];
    const size_t half_slots = header.slot == 0 ? location : 2 * size_t{header.slot - 1};
    return {header.counter_bytes > 1 ? header.wide_row : slots_ + half_slots * (length_ / 2),
            header.writes,
            header.ones,
            data_bits_,
            static_cast<uint16_t>(header.counter_bytes),
            header.counter_bytes == 0 ? header.packing.offset : int16_t{0}};
  }
  // The rows of those `locations` that have been written.
  std::vector<StoredRow> WrittenRows(std::span<const uint32_t> locations) const;

  // The most that `more_writes` writes to `location` can add to wide_bytes().
  size_t GrowthBound(uint32_t location, uint64_t more_writes) const;
  // False if no location can widen within `more_writes` writes.
  bool MayWiden(uint64_t more_writes) const;

  // The locations must differ.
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
    uint64_t writes : 56;
    uint64_t counter_bytes : 8;  // 0 while the row is packed.
    uint64_t ones;
    union {
      Packing packing;
      void* wide_row;  // Owned. For counters of over 8 bits.
    };
    uint32_t peak_bound;  // No counter's magnitude is larger. Unused once they have 64 bits.
    uint32_t slot;        // One more than the slot that it has to itself, or 0.
  };

  CounterStore(const BinaryConfig& config, uint32_t first, PageBuffer header_pages,
               PageBuffer slot_pages);

  // Calls visit(location) for each, with its header fetched ahead.
  template <typename Visit>
  void ForEach(std::span<const uint32_t> locations, const Visit& visit) const;
  void MakeRoom(uint32_t location, uint32_t steps);
  // Fills in a location that is clear from padded counters.
  void Fill(uint32_t location, uint64_t writes, uint64_t ones, CounterRow counters);
  void Widen(uint32_t location, CounterRow counters, size_t counter_bytes);
  void FreeWideRow(const Header& header);
  void RaiseHighestBound(uint64_t bound);

  const uint32_t first_;
  const uint32_t locations_;
  const uint32_t data_bits_;
  const size_t length_;
  PageBuffer header_pages_;
  PageBuffer slot_pages_;
  Header* const headers_;
  int8_t* const slots_;
  std::atomic<uint32_t> next_free_slot_;
  std::atomic<size_t> wide_bytes_ = 0;
  std::atomic<uint64_t> highest_bound_ = 0;  // At least every peak_bound.
};

}  // namespace sdm
