#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/binary/kernels/hit.h"
#include "core/binary/kernels/sliced_scan.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// Locations are scanned, and sharded, in blocks of this many.
inline constexpr size_t kBlockLocations = 1024;

constexpr size_t BlocksFor(size_t locations) {
  return (locations + kBlockLocations - 1) / kBlockLocations;
}

// A cue in the form that one address space scans fastest. Thread-safe.
class Probe {
 public:
  virtual ~Probe() = default;

  // Adds the hits in the blocks [first, last), in order. The last block is scanned whole, so the
  // caller drops hits past the memory's end.
  virtual void Scan(size_t first, size_t last, Search& search) const = 0;
};

// The addresses of a memory's locations.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;

  // The probe refers to this space, but not to `cue`.
  virtual std::unique_ptr<Probe> MakeProbe(const Cue& cue) const = 0;

  // The table that a BatchScan reads, if the addresses are stored.
  virtual std::optional<SlicedTable> table() const { return std::nullopt; }

  // Sets the one bits of a location's address in `row`, which arrives zeroed.
  virtual void GetAddress(uint32_t location, std::span<uint8_t> row) const = 0;

  // The bytes that a scan reads for each block.
  virtual size_t BlockBytes() const = 0;
};

}  // namespace sdm
