#include "core/binary/addresses/stored_addresses.h"

#include "absl/memory/memory.h"
#include "common/status_macros.h"
#include "core/base/random.h"

namespace sdm {
namespace {

constexpr size_t kTilesPerBlock = kBlockLocations / kTileLocations;
constexpr size_t kSliceWords = kTileLocations / 64;

class SlicedProbe final : public Probe {
 public:
  SlicedProbe(const TileLayout& layout, SlicedQuery query, std::span<const Slice> slices)
      : layout_(layout), query_(std::move(query)), slices_(slices) {}

  void Scan(size_t first, size_t last, int radius, std::vector<Hit>& hits) const override {
    const size_t block = kTilesPerBlock * layout_.slices;
    SlicedScan(layout_, query_, slices_.subspan(first * block, (last - first) * block),
               first * kBlockLocations, radius, hits);
  }

 private:
  TileLayout layout_;
  SlicedQuery query_;
  std::span<const Slice> slices_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StoredAddresses>> StoredAddresses::Allocate(
    const BinaryConfig& config) {
  SDM_ASSIGN_OR_RETURN(PageBuffer pages, PageBuffer::Allocate(Bytes(config)));
  return absl::WrapUnique(new StoredAddresses(config.address_bits, std::move(pages)));
}

StoredAddresses::StoredAddresses(size_t bits, PageBuffer pages)
    : bits_(bits),
      layout_(bits),
      pages_(std::move(pages)),
      slices_(pages_.As<Slice>(), pages_.size() / sizeof(Slice)) {}

size_t StoredAddresses::Bytes(const BinaryConfig& config) {
  return BlocksFor(config.locations) * kTilesPerBlock * TileLayout(config.address_bits).slices *
         sizeof(Slice);
}

size_t StoredAddresses::BlockBytes() const {
  return kTilesPerBlock * layout_.slices * sizeof(Slice);
}

template <typename Fill>
void StoredAddresses::FillTiles(Fill fill) {
  for (size_t at = 0; at < slices_.size(); at += layout_.slices) {
    fill(std::span(reinterpret_cast<uint64_t*>(&slices_[at]), bits_ * kSliceWords));
  }
  CountTileOnes(layout_, slices_);
}

void StoredAddresses::Randomize(uint64_t seed, uint32_t first) {
  Random random(seed, kIndependentStream);
  random.Skip(SavedBytes(bits_, first) / sizeof(uint64_t));
  FillTiles([&](std::span<uint64_t> words) {
    for (uint64_t& word : words) word = random.Next();
  });
}

void StoredAddresses::Load(StateReader& in) {
  FillTiles([&](std::span<uint64_t> words) { in.GetArray(words); });
}

void StoredAddresses::Save(StateWriter& out) const {
  for (size_t at = 0; at < slices_.size(); at += layout_.slices) {
    out.PutArray<uint64_t>({reinterpret_cast<const uint64_t*>(&slices_[at]), bits_ * kSliceWords});
  }
}

void StoredAddresses::SetAddress(uint32_t location, PackedRow address) {
  Slice* tile = &slices_[location / kTileLocations * layout_.slices];
  const auto set = [&](size_t slice, bool value) {
    uint64_t& word = tile[slice].words[location % kTileLocations / 64];
    word = (word & ~(uint64_t{1} << location % 64)) | static_cast<uint64_t>(value) << location % 64;
  };
  for (size_t bit = 0; bit < bits_; ++bit) set(bit, GetBit(address, bit));
  const size_t ones = CountOnes(address);
  for (size_t i = 0; i < layout_.count_digits; ++i) {
    set(layout_.zeros + 1 + i, ((ones >> i) & 1) != 0);
  }
}

void StoredAddresses::GetAddress(uint32_t location, std::span<uint8_t> row) const {
  const Slice* tile = &slices_[location / kTileLocations * layout_.slices];
  for (size_t bit = 0; bit < bits_; ++bit) {
    const uint64_t word = tile[bit].words[location % kTileLocations / 64];
    SetBitIf(((word >> location % 64) & 1) != 0, row, bit);
  }
}

std::unique_ptr<Probe> StoredAddresses::MakeProbe(const Cue& cue) const {
  std::vector<uint32_t> known;
  std::vector<uint32_t> by_value[2];
  for (uint32_t bit = 0; bit < bits_; ++bit) {
    if (!cue.Knows(bit)) continue;
    known.push_back(bit);
    by_value[GetBit(cue.bits, bit) ? 1 : 0].push_back(bit);
  }
  const bool fewer_zeros = by_value[0].size() < by_value[1].size();
  SlicedQuery query{.counted = ListSlices(layout_, by_value[fewer_zeros ? 0 : 1]),
                    .counts_zeros = fewer_zeros,
                    .known = cue.known.empty() ? SliceList() : ListSlices(layout_, known),
                    .cue_ones = static_cast<int>(by_value[1].size())};
  return std::make_unique<SlicedProbe>(layout_, std::move(query), slices_);
}

}  // namespace sdm
