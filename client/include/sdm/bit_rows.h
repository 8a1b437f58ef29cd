#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace sdm::client {

// Rows of bits, all of one width, in the layout that the wire uses: each row is packed as
// numpy.packbits does (the first bit is the high bit of the first byte) and padded with zeros to
// whole bytes. A plain value type.
class BitRows {
 public:
  BitRows() = default;
  // `size` rows of zeros. Rows of width 0 do not exist, so that width gives none.
  explicit BitRows(size_t width, size_t size = 0)
      : width_(width), packed_(size * row_bytes(), '\0') {}

  // Refuses bytes that are not whole rows, or that have a padding bit set.
  static absl::StatusOr<BitRows> FromPacked(size_t width, std::string packed) {
    if (width == 0) return absl::InvalidArgumentError("a row must be at least 1 bit wide");
    BitRows rows(width);
    const size_t row_bytes = rows.row_bytes();
    if (packed.size() % row_bytes != 0) {
      return absl::InvalidArgumentError(absl::StrCat(packed.size(), " bytes are not whole rows of ",
                                                     width, " bits, which take ", row_bytes,
                                                     " bytes each"));
    }
    const unsigned padding = width % 8 == 0 ? 0 : 0xffU >> (width % 8);
    for (size_t end = row_bytes; end <= packed.size(); end += row_bytes) {
      if ((static_cast<uint8_t>(packed[end - 1]) & padding) != 0) {
        return absl::InvalidArgumentError(absl::StrCat("row ", end / row_bytes - 1,
                                                       " has a bit set beyond its width of ", width,
                                                       "; pad each row with zeros"));
      }
    }
    rows.packed_ = std::move(packed);
    return rows;
  }

  size_t width() const { return width_; }
  size_t row_bytes() const { return width_ / 8 + (width_ % 8 == 0 ? 0 : 1); }
  size_t size() const { return packed_.empty() ? 0 : packed_.size() / row_bytes(); }
  bool empty() const { return packed_.empty(); }
  const std::string& packed() const { return packed_; }

  // Get and Set require row < size() and bit < width().
  bool Get(size_t row, size_t bit) const { return (packed_[ByteOf(row, bit)] & MaskOf(bit)) != 0; }
  void Set(size_t row, size_t bit, bool value) {
    char& byte = packed_[ByteOf(row, bit)];
    byte = static_cast<char>(value ? byte | MaskOf(bit) : byte & ~MaskOf(bit));
  }

  // Drops rows from the end, or adds rows of zeros.
  void Resize(size_t size) { packed_.resize(size * row_bytes()); }

  // Requires rows of the same width, unless either side is empty.
  void Append(const BitRows& rows) {
    if (rows.empty()) return;
    assert(empty() || width_ == rows.width_);
    width_ = rows.width_;
    packed_ += rows.packed_;
  }

  // A copy of `count` rows from `first` on, or of as many as there are.
  BitRows Slice(size_t first, size_t count) const {
    first = std::min(first, size());
    count = std::min(count, size() - first);
    BitRows rows(width_);
    rows.packed_ = packed_.substr(first * row_bytes(), count * row_bytes());
    return rows;
  }

  friend bool operator==(const BitRows&, const BitRows&) = default;

 private:
  size_t ByteOf(size_t row, size_t bit) const {
    assert(row < size() && bit < width_);
    return row * row_bytes() + bit / 8;
  }
  static int MaskOf(size_t bit) { return 0x80 >> (bit % 8); }

  size_t width_ = 0;
  std::string packed_;
};

}  // namespace sdm::client
