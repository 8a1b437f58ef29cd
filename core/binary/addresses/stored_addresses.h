#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/page_buffer.h"
#include "core/base/state_io.h"
#include "core/binary/addresses/address_space.h"
#include "core/binary/kernels/sliced_scan.h"
#include "core/binary/types/config.h"

namespace sdm {

// A table of arbitrary addresses. Const methods may run side by side, and so may SetAddress calls
// for different blocks.
class StoredAddresses final : public AddressSpace {
 public:
  // All addresses start as zeros.
  static absl::StatusOr<std::unique_ptr<StoredAddresses>> Allocate(const BinaryConfig& config);
  static size_t Bytes(const BinaryConfig& config);
  // What Save writes for so many locations.
  static uint64_t SavedBytes(size_t bits, size_t locations) {
    return BlocksFor(locations) * bits * (kBlockLocations / 8);
  }

  // Takes the addresses of the seed's locations from `first` on.
  void Randomize(uint64_t seed, uint32_t first = 0);
  void SetAddress(uint32_t location, PackedRow address);

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

  std::unique_ptr<Probe> MakeProbe(const Cue& cue) const override;
  std::optional<SlicedTable> table() const override { return {{table_, layout_.slice_step}}; }
  void GetAddress(uint32_t location, std::span<uint8_t> row) const override;
  size_t BlockBytes() const override;

 private:
  StoredAddresses(const BinaryConfig& config, PageBuffer pages);

  uint64_t& Word(size_t slice, size_t location) const;
  // Has `next` give one line of every address slice at a time, as they are saved. Then counts the
  // ones.
  void Fill(absl::FunctionRef<void(std::span<uint64_t>)> next);

  const size_t bits_;
  const size_t lines_;  // In use in each slice.
  const SliceLayout layout_;
  PageBuffer pages_;
  Line* const table_;  // In pages_.
};

}  // namespace sdm
