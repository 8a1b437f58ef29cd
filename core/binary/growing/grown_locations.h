#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/btree_set.h"
#include "core/base/state_io.h"
#include "core/binary/counters/location_saver.h"
#include "core/binary/growing/content.h"
#include "core/binary/kernels/sliced_scan.h"
#include "core/binary/types/config.h"

namespace sdm {

// The locations of a growing memory, numbered from 0 without gaps, and found by address or by key.
// Keys are unique, and so are the addresses of locations without one; callers keep them so.
//
// Const methods may run side by side, and BeginSave beside them. Any other method runs alone.
class GrownLocations {
 public:
  // Addresses lie together in tiles of this many.
  static constexpr size_t kTileLocations = kLineLocations;

  explicit GrownLocations(const BinaryConfig& config);

  uint32_t size() const { return size_; }
  size_t bits() const { return address_bits_; }
  size_t keyed() const { return by_key_.size(); }
  uint64_t writes() const { return writes_; }
  // False if every location has its address for its data.
  bool has_own_data() const { return with_own_data_ > 0; }
  size_t Bytes() const { return BaseBytes(size_) + content_bytes_; }
  // The RAM of so many locations, without what their contents own.
  size_t BaseBytes(size_t locations) const;

  // The address as words. Those of its tile's later locations follow, up to the tile's end.
  const uint64_t* words(uint32_t location) const { return TileOf(location).words(location); }
  PackedRow address(uint32_t location) const { return AsRow(words(location)); }
  const Content& content(uint32_t location) const { return TileOf(location).content(location); }

  std::optional<uint32_t> FindKey(absl::string_view key) const;
  // The lowest location at `wanted` that has a key or, unless `keyed`, that has none.
  std::optional<uint32_t> FindAddress(PackedRow wanted, bool keyed) const;

  void Append(PackedRow address, Content content);
  void Replace(uint32_t location, PackedRow address, Content content);
  // The last location takes its number.
  void Remove(uint32_t location);

  // As BinaryMemory::BeginSave.
  std::function<void()> BeginSave(StateWriter& out);
  // Fills an empty table.
  void Load(StateReader& in);

 private:
  class Tile {
   public:
    explicit Tile(size_t row_words) : addresses_(kTileLocations * row_words) {}

    uint64_t* words(uint32_t location) {
      return &addresses_[location % kTileLocations * (addresses_.size() / kTileLocations)];
    }
    Content& content(uint32_t location) { return contents_[location % kTileLocations]; }

   private:
    std::vector<uint64_t> addresses_;
    std::array<Content, kTileLocations> contents_;
  };

  // Entries of a hash above a location. A tree, since a hash table would stall writes as it grew,
  // and could not find one among many locations with the same address.
  using Index = absl::btree_set<uint64_t>;

  Tile& TileOf(uint32_t location) const { return *tiles_[location / kTileLocations]; }
  PackedRow AsRow(const uint64_t* row) const {
    return {reinterpret_cast<const uint8_t*>(row), PackedBytes(address_bits_)};
  }
  void Resize(uint32_t size);
  // Fills a vacant location.
  void Put(uint32_t location, PackedRow address, Content content);
  // Leaves a location vacant, but for its address.
  Content Take(uint32_t location);

  const size_t address_bits_;
  const size_t data_bits_;
  std::vector<std::unique_ptr<Tile>> tiles_;  // They never move, so a save can read them.
  uint32_t size_ = 0;
  Index by_address_;
  Index by_key_;
  uint64_t writes_ = 0;
  size_t content_bytes_ = 0;
  uint32_t with_own_data_ = 0;
  std::shared_ptr<LocationSaver> saver_;  // Of the save in progress, if any.
};

}  // namespace sdm
