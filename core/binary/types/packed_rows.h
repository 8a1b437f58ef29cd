#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace sdm {

// One row of bits, packed as numpy.packbits does: bit 0 is the high bit of byte 0, and the last
// byte is padded with zeros.
using PackedRow = std::span<const uint8_t>;

constexpr size_t PackedBytes(size_t bits) { return (bits + 7) / 8; }

inline bool GetBit(PackedRow row, size_t bit) { return ((row[bit / 8] << (bit % 8)) & 0x80) != 0; }
inline void FlipBit(std::span<uint8_t> row, size_t bit) { row[bit / 8] ^= 0x80 >> (bit % 8); }
inline void SetBitIf(bool condition, std::span<uint8_t> row, size_t bit) {
  row[bit / 8] |= static_cast<int>(condition) << (7 - bit % 8);
}

inline absl::string_view AsText(PackedRow row) {
  return {reinterpret_cast<const char*>(row.data()), row.size()};
}

size_t CountOnes(PackedRow row);

// An address to look up. Where `known` is not empty, only its one bits count towards a distance.
struct Cue {
  PackedRow bits;
  PackedRow known;

  bool Knows(size_t bit) const { return known.empty() || GetBit(known, bit); }
};

// A row can also be held as words: its packed bytes, and then zeros.
constexpr size_t WordsFor(size_t bits) { return (bits + 63) / 64; }
void ToWords(PackedRow row, std::span<uint64_t> words);
// Ones for the known bits of a cue that is `bits` wide.
void KnownWords(const Cue& cue, size_t bits, std::span<uint64_t> words);

// A batch of packed rows, one after another. A view: the bytes must outlive it.
class PackedRows {
 public:
  PackedRows() = default;

  // Refuses bytes that are not whole rows with clear padding, naming them `field` in the error.
  static absl::StatusOr<PackedRows> Check(absl::string_view bytes, size_t width,
                                          absl::string_view field);

  size_t width() const { return width_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  PackedRow operator[](size_t row) const {
    return {bytes_ + row * PackedBytes(width_), PackedBytes(width_)};
  }
  PackedRows Slice(size_t first, size_t count) const {
    PackedRows rows = *this;
    rows.bytes_ += first * PackedBytes(width_);
    rows.size_ = count;
    return rows;
  }

 private:
  const uint8_t* bytes_ = nullptr;
  size_t width_ = 0;
  size_t size_ = 0;
};

}  // namespace sdm
