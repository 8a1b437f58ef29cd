#include "core/binary/types/packed_rows.h"

#include <bit>
#include <cstring>

#include "absl/strings/str_format.h"

namespace sdm {

size_t CountOnes(PackedRow row) {
  size_t ones = 0;
  for (const uint8_t byte : row) ones += std::popcount(byte);
  return ones;
}

void ToWords(PackedRow row, std::span<uint64_t> words) {
  words.back() = 0;
  std::memcpy(words.data(), row.data(), row.size());
}

void KnownWords(const Cue& cue, size_t bits, std::span<uint64_t> words) {
  if (!cue.known.empty()) return ToWords(cue.known, words);
  words.back() = 0;
  auto* bytes = reinterpret_cast<uint8_t*>(words.data());
  std::memset(bytes, 0xff, bits / 8);
  if (bits % 8 != 0) bytes[bits / 8] = static_cast<uint8_t>(0xff00 >> (bits % 8));
}

absl::StatusOr<PackedRows> PackedRows::Check(absl::string_view bytes, size_t width,
                                             absl::string_view field) {
  const size_t row_bytes = PackedBytes(width);
  if (width == 0 || bytes.size() % row_bytes != 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s has %d bytes, which is not a whole number of rows: a row of %d bits "
                        "takes %d bytes",
                        field, bytes.size(), width, row_bytes));
  }
  PackedRows rows;
  rows.bytes_ = reinterpret_cast<const uint8_t*>(bytes.data());
  rows.width_ = width;
  rows.size_ = bytes.size() / row_bytes;

  const size_t padding_bits = row_bytes * 8 - width;
  for (size_t row = 0; row < rows.size(); ++row) {
    if ((rows[row].back() & ((1U << padding_bits) - 1)) != 0) {
      return absl::InvalidArgumentError(
          absl::StrFormat("%s, row %d: a padding bit is set; rows are %d bits wide, so the low %d "
                          "bits of each row's last byte must be zero",
                          field, row, width, padding_bits));
    }
  }
  return rows;
}

}  // namespace sdm
