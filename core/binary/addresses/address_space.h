#pragma once

#include <cstdint>
#include <memory>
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

// An address to look up. Where `known` is not empty, only its one bits count towards a distance.
struct Cue {
  PackedRow bits;
  PackedRow known;

  bool Knows(size_t bit) const { return known.empty() || GetBit(known, bit); }
};

// The blocks [first, last) of an address space.
struct Stretch {
  size_t first = 0;
  size_t last = 0;
  std::vector<Line> gathered;  // Empty unless AddressSpace::Gather has filled it.
};

// A cue in the form that one address space scans fastest. Thread-safe.
class Probe {
 public:
  virtual ~Probe() = default;

  // Appends the locations that lie within `radius`, in order. The last block is scanned whole, so
  // the caller drops hits past the memory's end.
  virtual void Scan(const Stretch& stretch, int radius, std::vector<Hit>& hits) const = 0;
};

// The addresses of a memory's locations.
class AddressSpace {
 public:
  virtual ~AddressSpace() = default;

  // The probe refers to this space, but not to `cue`.
  virtual std::unique_ptr<Probe> MakeProbe(const Cue& cue) const = 0;

  // Prepares a short stretch that many probes will scan, if there is anything to gain.
  virtual void Gather(Stretch& /*stretch*/) const {}

  // Sets the one bits of a location's address in `row`, which arrives zeroed.
  virtual void GetAddress(uint32_t location, std::span<uint8_t> row) const = 0;

  // The bytes that a scan reads for each block.
  virtual size_t BlockBytes() const = 0;
};

}  // namespace sdm
