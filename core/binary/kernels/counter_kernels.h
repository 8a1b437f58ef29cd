#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/fixed_array.h"
#include "core/binary/types/packed_rows.h"

// Operations on one location's row of counters.
namespace sdm {

// Rows are padded with zero counters to a multiple of this, so kernels have no remainder to handle.
inline constexpr size_t kRowAlignment = 64;

constexpr size_t PaddedLength(size_t bits) {
  return (bits + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

// The size of the narrowest counters that hold `magnitude`.
constexpr size_t CounterBytesFor(uint64_t magnitude) {
  return magnitude <= INT8_MAX ? 1 : magnitude <= INT16_MAX ? 2 : magnitude <= INT32_MAX ? 4 : 8;
}

// An array of signed counters, each of 1, 2, 4 or 8 bytes.
struct CounterRow {
  template <typename T>
  static CounterRow Of(std::span<T> row) {
    return {row.data(), sizeof(T), row.size()};
  }

  void* counters;
  size_t counter_bytes;
  size_t length;

  // Calls `visitor` with the counters as a span of their own type.
  template <typename Visitor>
  auto Visit(Visitor visitor) const {
    switch (counter_bytes) {
      case 1:
        return visitor(std::span(static_cast<int8_t*>(counters), length));
      case 2:
        return visitor(std::span(static_cast<int16_t*>(counters), length));
      case 4:
        return visitor(std::span(static_cast<int32_t*>(counters), length));
      default:
        return visitor(std::span(static_cast<int64_t*>(counters), length));
    }
  }

  int64_t operator[](size_t bit) const {
    return Visit([bit](auto row) -> int64_t { return row[bit]; });
  }
};

// A row whose counters are 8-bit numbers that differ by even amounts up to 30 can be packed into
// cells of four bits. A counter is twice its cell less the offset, so a write adds its bits to the
// cells and one to the offset. The low halves of the bytes hold the first half of the padded row,
// whose padding repeats its first cell.
struct Packing {
  static constexpr int kLargestCell = 15;

  int16_t offset;
  uint16_t cell_bound;  // No cell is larger.
};

// Packs `data_bits` padded counters into `cells`, or else returns nothing and may spoil those. The
// counters must have the parity of `writes`. Up to 15 writes, a cell is its bit's count of ones.
std::optional<Packing> Pack(int8_t* counters, size_t data_bits, uint64_t writes, void* cells);

// A fixed memory's location, as it is held.
struct StoredRow {
  void* cells;
  uint64_t writes;
  uint64_t ones;  // Over all the bits of all its writes.
  uint32_t data_bits;
  uint16_t counter_bytes;  // 0 if it is packed.
  int16_t offset;          // Of its Packing, or else 0.

  bool packed() const { return counter_bytes == 0; }
  size_t length() const { return PaddedLength(data_bits); }
  // The cells as they are: a packed row's are half as many bytes.
  CounterRow raw() const {
    return packed() ? CounterRow{cells, 1, length() / 2}
                    : CounterRow{cells, counter_bytes, length()};
  }

  // The padded counters of a packed row.
  void Unpack(int8_t* counters) const;

  // Lets `visitor` read the padded counters, as a span of their own type. A packed row's are a
  // copy.
  template <typename Visitor>
  auto Visit(Visitor visitor) const {
    if (!packed()) return raw().Visit(visitor);
    absl::FixedArray<int8_t, 1024> counters(length());
    Unpack(counters.data());
    return visitor(std::span(counters.data(), counters.size()));
  }

  int64_t operator[](size_t bit) const {
    if (!packed()) return raw()[bit];
    const size_t half = length() / 2;
    const auto* bytes = static_cast<const uint8_t*>(cells);
    return 2 * (bit < half ? bytes[bit] & 0xF : bytes[bit - half] >> 4) - offset;
  }
};

// What one write adds to each location that it selects.
struct Increment {
  // Steps up where `data` has a one, and down where it has a zero, `times` over.
  Increment(PackedRow data, size_t bits, uint32_t times = 1);

  std::vector<int8_t> steps;  // Padded like a row.
  // What it adds to packed cells, or nothing if they cannot take it. Clear it on altering a step.
  std::vector<uint8_t> packed;
  uint64_t ones;
  uint32_t weight;
};

struct Update {
  CounterRow cells;
  Packing* packing;  // Null unless the cells are packed.
};

// Adds `increment` to each row. The caller has made sure that no counter overflows its type.
// Returns the indices of the packed rows that cannot take it, which are left as they were.
std::vector<size_t> AddToRows(std::span<const Update> updates, const Increment& increment);

// The largest magnitude of any counter.
uint64_t PeakMagnitude(CounterRow row);

}  // namespace sdm
