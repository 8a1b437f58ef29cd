#include "core/binary/growing/grown_locations.h"

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/hash/hash.h"
#include "core/binary/types/write_batch.h"

namespace sdm {
namespace {

// An entry, with a node of the tree at its emptiest.
constexpr size_t kIndexEntryBytes = 17;
constexpr uint64_t kLocationBits = UINT32_MAX;

// The hash differs from one process to the next, so no result may depend on it.
uint64_t HashOfKey(absl::string_view key) { return absl::HashOf(key) & ~kLocationBits; }

// Its lowest bit tells a location with a key.
uint64_t HashOfAddress(PackedRow address, bool keyed) {
  constexpr uint64_t kKeyed = kLocationBits + 1;
  return (HashOfKey(AsText(address)) & ~kKeyed) | (keyed ? kKeyed : 0);
}

std::optional<uint32_t> FindFirst(const absl::btree_set<uint64_t>& index, uint64_t hash,
                                  absl::FunctionRef<bool(uint32_t)> matches) {
  for (auto it = index.lower_bound(hash); it != index.end() && (*it & ~kLocationBits) == hash;
       ++it) {
    if (const auto location = static_cast<uint32_t>(*it); matches(location)) return location;
  }
  return std::nullopt;
}

}  // namespace

GrownLocations::GrownLocations(const BinaryConfig& config)
    : address_bits_(config.address_bits), data_bits_(config.data_bits) {}

// Every location is counted as having a key, so that replacing one adds nothing here.
size_t GrownLocations::BaseBytes(size_t locations) const {
  const size_t tile_bytes =
      sizeof(Tile) + kTileLocations * WordsFor(address_bits_) * sizeof(uint64_t);
  return (locations + kTileLocations - 1) / kTileLocations * tile_bytes +
         locations * 2 * kIndexEntryBytes;
}

std::optional<uint32_t> GrownLocations::FindKey(absl::string_view key) const {
  return FindFirst(by_key_, HashOfKey(key),
                   [&](uint32_t location) { return content(location).key() == key; });
}

std::optional<uint32_t> GrownLocations::FindAddress(PackedRow wanted, bool keyed) const {
  return FindFirst(by_address_, HashOfAddress(wanted, keyed),
                   [&](uint32_t location) { return AsText(address(location)) == AsText(wanted); });
}

void GrownLocations::Append(PackedRow address, Content content) {
  Resize(size_ + 1);
  Put(size_ - 1, address, std::move(content));
}

void GrownLocations::Replace(uint32_t location, PackedRow address, Content content) {
  Take(location);
  Put(location, address, std::move(content));
}

void GrownLocations::Remove(uint32_t location) {
  const uint32_t last = size_ - 1;
  Take(location);
  if (location != last) Put(location, address(last), Take(last));
  Resize(last);
}

void GrownLocations::Resize(uint32_t size) {
  size_ = size;
  const size_t tiles = (size + kTileLocations - 1) / kTileLocations;
  while (tiles_.size() < tiles) tiles_.push_back(std::make_unique<Tile>(WordsFor(address_bits_)));
  tiles_.resize(tiles);
}

void GrownLocations::Put(uint32_t location, PackedRow address, Content content) {
  const bool keyed = !content.key().empty();
  by_address_.insert(HashOfAddress(address, keyed) | location);
  if (keyed) by_key_.insert(HashOfKey(content.key()) | location);
  writes_ += content.writes();
  content_bytes_ += content.OwnedBytes();
  with_own_data_ += content.has_own_data() ? 1 : 0;
  ToWords(address, {TileOf(location).words(location), WordsFor(address_bits_)});
  TileOf(location).content(location) = std::move(content);
}

Content GrownLocations::Take(uint32_t location) {
  if (saver_ != nullptr && !saver_->Preserve({&location, 1})) saver_ = nullptr;
  Content taken = std::exchange(TileOf(location).content(location), {});
  const bool keyed = !taken.key().empty();
  by_address_.erase(HashOfAddress(address(location), keyed) | location);
  if (keyed) by_key_.erase(HashOfKey(taken.key()) | location);
  writes_ -= taken.writes();
  content_bytes_ -= taken.OwnedBytes();
  with_own_data_ -= taken.has_own_data() ? 1 : 0;
  return taken;
}

// The count, and then each location's number, address and content, in any order. A tile is freed
// only once all its locations have been taken, and so saved.
std::function<void()> GrownLocations::BeginSave(StateWriter& out) {
  out.Put<uint64_t>(size_);
  std::vector<Tile*> tiles(tiles_.size());
  std::ranges::transform(tiles_, tiles.begin(), &std::unique_ptr<Tile>::get);
  auto save = [this, tiles = std::move(tiles)](uint32_t location, StateWriter& to) {
    Tile& tile = *tiles[location / kTileLocations];
    to.Put<uint32_t>(location);
    to.PutArray<uint8_t>(AsRow(tile.words(location)));
    tile.content(location).Save(to);
  };
  saver_ = std::make_shared<LocationSaver>(size_, PackedBytes(address_bits_) + sizeof(Content),
                                           std::move(save), out);
  return [saver = saver_] { saver->Finish(); };
}

void GrownLocations::Load(StateReader& in) {
  const size_t size = in.GetSize(kMaxLocations, 0);
  if (!in.Allow(BaseBytes(size))) return;
  Resize(size);
  std::string bytes(PackedBytes(address_bits_), '\0');
  for (size_t left = size; left > 0; --left) {
    const auto location = in.Get<uint32_t>();
    in.GetArray<char>(bytes);
    Content loaded = Content::Load(in, address_bits_, data_bits_);
    const absl::StatusOr<PackedRows> row = PackedRows::Check(bytes, address_bits_, "");
    if (!in.Require(
            row.ok() && location < size && content(location).writes() == 0 &&
                writes_ + loaded.writes() <= kMaxWrites &&
                !(loaded.key().empty() ? FindAddress((*row)[0], false) : FindKey(loaded.key())),
            "a location's record is out of range or a repeat")) {
      return;
    }
    Put(location, (*row)[0], std::move(loaded));
  }
}

}  // namespace sdm
