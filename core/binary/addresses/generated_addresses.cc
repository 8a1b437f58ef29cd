#include "core/binary/addresses/generated_addresses.h"

#include <algorithm>
#include <numeric>

#include "core/base/random.h"

namespace sdm {
namespace {

static_assert(kBlockLocations == kHadamardOrder);

size_t LayersFor(size_t bits) { return (bits + kHadamardOrder - 1) / kHadamardOrder; }

std::vector<HadamardLayer> RandomLayers(size_t first, size_t count, Random random) {
  random.Skip(first * sizeof(HadamardLayer) / sizeof(uint64_t));
  std::vector<HadamardLayer> layers(count);
  for (HadamardLayer& layer : layers) {
    for (size_t column = 0; column < kHadamardOrder; column += 64) {
      const uint64_t word = random.Next();
      for (size_t i = 0; i < 64; ++i) SetColumnIf(((word >> i) & 1) != 0, layer, column + i);
    }
  }
  return layers;
}

class HadamardProbe final : public Probe {
 public:
  HadamardProbe(HadamardQuery query, std::span<const HadamardLayer> masks)
      : query_(std::move(query)), masks_(masks) {}

  void Scan(size_t first, size_t last, Search& search) const override {
    const size_t layers = query_.bits.size();
    HadamardScan(query_, masks_.subspan(first * layers, (last - first) * layers),
                 first * kBlockLocations, search.radius, search.hits);
  }

 private:
  HadamardQuery query_;
  std::span<const HadamardLayer> masks_;
};

}  // namespace

GeneratedAddresses::GeneratedAddresses(const BinaryConfig& config, uint32_t first)
    : bits_(config.address_bits),
      layers_(LayersFor(bits_)),
      masks_(RandomLayers(BlocksFor(first) * layers_, BlocksFor(config.locations) * layers_,
                          {config.seed, kMaskStream})),
      filler_(RandomLayers(0, layers_, {config.seed, kFillerStream})) {
  // The columns must be random: the first 256, say, would give each address four times over.
  std::iota(columns_.begin(), columns_.end(), 0);
  Random random(config.seed, kColumnStream);
  for (size_t i = columns_.size() - 1; i > 0; --i) {
    std::swap(columns_[i], columns_[random.Below(i + 1)]);
  }
  std::ranges::transform(columns_, places_.begin(), [](size_t column) {
    return ByteOfColumn(column) << 8 | 1 << BitOfColumn(column);
  });
  whole_cue_blank_ = BlankQuery({});
}

size_t GeneratedAddresses::Bytes(const BinaryConfig& config) {
  return sizeof(GeneratedAddresses) +
         BlocksFor(config.locations) * LayersFor(config.address_bits) * sizeof(HadamardLayer);
}

HadamardQuery GeneratedAddresses::BlankQuery(const Cue& cue) const {
  HadamardQuery query{.bits = filler_, .known = std::vector<HadamardLayer>(layers_)};
  for (size_t bit = 0; bit < bits_; ++bit) {
    SetColumnIf(cue.Knows(bit), query.known[bit / kHadamardOrder], columns_[bit % kHadamardOrder]);
  }
  for (size_t layer = 0; layer < layers_; ++layer) {
    for (size_t i = 0; i < sizeof(HadamardLayer); ++i)
      query.bits[layer][i] &= ~query.known[layer][i];
  }
  query.offsets = HadamardOffsets(query);
  return query;
}

std::unique_ptr<Probe> GeneratedAddresses::MakeProbe(const Cue& cue) const {
  HadamardQuery query = cue.known.empty() ? whole_cue_blank_ : BlankQuery(cue);
  for (size_t byte = 0; byte < cue.bits.size(); ++byte) {
    const unsigned ones = cue.known.empty() ? cue.bits[byte] : cue.bits[byte] & cue.known[byte];
    uint8_t* const layer = query.bits[8 * byte / kHadamardOrder].data();
    const uint16_t* const places = &places_[8 * byte % kHadamardOrder];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) layer[places[i] >> 8] |= places[i] * ((ones >> (7 - i)) & 1);
  }
  return std::make_unique<HadamardProbe>(std::move(query), masks_);
}

void GeneratedAddresses::GetAddress(uint32_t location, std::span<uint8_t> row) const {
  const HadamardLayer* mask = &masks_[location / kBlockLocations * layers_];
  for (size_t bit = 0; bit < bits_; ++bit) {
    const unsigned column = columns_[bit % kHadamardOrder];
    const bool flipped = __builtin_parity(location & column) != 0;
    SetBitIf(GetColumn(mask[bit / kHadamardOrder], column) != flipped, row, bit);
  }
}

}  // namespace sdm
