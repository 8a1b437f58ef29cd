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

size_t CountOnes(PackedRow row);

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

 private:
  const uint8_t* bytes_ = nullptr;
  size_t width_ = 0;
  size_t size_ = 0;
};

}  // namespace sdm
