#include "core/binary/addresses/stored_addresses.h"

#include <algorithm>

#include "absl/memory/memory.h"
#include "common/status_macros.h"
#include "core/base/random.h"

namespace sdm {
namespace {

constexpr size_t kLinesPerBlock = kBlockLocations / kLineLocations;

SliceLayout LayoutFor(const BinaryConfig& config) {
  return SliceLayout(config.address_bits, BlocksFor(config.locations) * kLinesPerBlock);
}

SlicedQuery QueryFor(const SliceLayout& layout, const Cue& cue) {
  std::vector<uint32_t> known;
  std::vector<uint32_t> by_value[2];
  for (uint32_t bit = 0; bit < layout.zeros; ++bit) {
    if (!cue.Knows(bit)) continue;
    known.push_back(bit);
    by_value[GetBit(cue.bits, bit) ? 1 : 0].push_back(bit);
  }
  const bool fewer_zeros = by_value[0].size() < by_value[1].size();
  return {.counted = ListSlices(layout, by_value[fewer_zeros ? 0 : 1]),
          .counts_zeros = fewer_zeros,
          .known = cue.known.empty() ? SliceList() : ListSlices(layout, known),
          .cue_ones = static_cast<int>(by_value[1].size())};
}

class SlicedProbe final : public Probe {
 public:
  SlicedProbe(const SliceLayout& layout, const Line* table, const Cue& cue)
      : table_(table), layout_(layout), query_(QueryFor(layout_, cue)) {}

  void Scan(size_t first, size_t last, Search& search) const override {
    SlicedScan(layout_, query_, table_ + first * kLinesPerBlock, (last - first) * kLinesPerBlock,
               first * kBlockLocations, search.radius, search.hits);
  }

 private:
  const Line* table_;
  SliceLayout layout_;
  SlicedQuery query_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StoredAddresses>> StoredAddresses::Allocate(
    const BinaryConfig& config) {
  SDM_ASSIGN_OR_RETURN(PageBuffer pages, PageBuffer::Allocate(Bytes(config)));
  return absl::WrapUnique(new StoredAddresses(config, std::move(pages)));
}

StoredAddresses::StoredAddresses(const BinaryConfig& config, PageBuffer pages)
    : bits_(config.address_bits),
      lines_(BlocksFor(config.locations) * kLinesPerBlock),
      layout_(LayoutFor(config)),
      pages_(std::move(pages)),
      table_(pages_.As<Line>()) {}

size_t StoredAddresses::Bytes(const BinaryConfig& config) {
  const SliceLayout layout = LayoutFor(config);
  return layout.slices() * layout.slice_step * sizeof(Line);
}

size_t StoredAddresses::BlockBytes() const {
  return kLinesPerBlock * layout_.slices() * sizeof(Line);
}

uint64_t& StoredAddresses::Word(size_t slice, size_t location) const {
  return table_[layout_.IndexOf(slice, location / kLineLocations)]
      .words[location % kLineLocations / 64];
}

void StoredAddresses::Fill(absl::FunctionRef<void(std::span<uint64_t>)> next) {
  std::vector<uint64_t> words(bits_ * kLineWords);
  for (size_t line = 0; line < lines_; ++line) {
    next(words);
    for (size_t bit = 0; bit < bits_; ++bit) {
      std::copy_n(&words[bit * kLineWords], kLineWords, &Word(bit, line * kLineLocations));
    }
  }
  CountTableOnes(layout_, table_, lines_);
}

void StoredAddresses::Randomize(uint64_t seed, uint32_t first) {
  Random random(seed, kIndependentStream);
  random.Skip(SavedBytes(bits_, first) / sizeof(uint64_t));
  Fill([&](std::span<uint64_t> words) {
    for (uint64_t& word : words) word = random.Next();
  });
}

void StoredAddresses::Load(StateReader& in) {
  Fill([&](std::span<uint64_t> words) { in.GetArray(words); });
}

void StoredAddresses::Save(StateWriter& out) const {
  std::vector<uint64_t> words(bits_ * kLineWords);
  for (size_t line = 0; line < lines_; ++line) {
    for (size_t bit = 0; bit < bits_; ++bit) {
      std::copy_n(&Word(bit, line * kLineLocations), kLineWords, &words[bit * kLineWords]);
    }
    out.PutArray<uint64_t>(words);
  }
}

void StoredAddresses::SetAddress(uint32_t location, PackedRow address) {
  const auto set = [&](size_t slice, bool value) {
    uint64_t& word = Word(slice, location);
    word = (word & ~(uint64_t{1} << location % 64)) | static_cast<uint64_t>(value) << location % 64;
  };
  for (size_t bit = 0; bit < bits_; ++bit) set(bit, GetBit(address, bit));
  const size_t ones = CountOnes(address);
  for (size_t i = 0; i < layout_.count_digits; ++i) {
    set(layout_.zeros + 1 + i, ((ones >> i) & 1) != 0);
  }
}

void StoredAddresses::GetAddress(uint32_t location, std::span<uint8_t> row) const {
  for (size_t bit = 0; bit < bits_; ++bit) {
    SetBitIf(((Word(bit, location) >> location % 64) & 1) != 0, row, bit);
  }
}

std::unique_ptr<Probe> StoredAddresses::MakeProbe(const Cue& cue) const {
  return std::make_unique<SlicedProbe>(layout_, table_, cue);
}

}  // namespace sdm
