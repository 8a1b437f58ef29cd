#include "client/cli/files/bit_packer.h"

#include <bit>
#include <cstring>
#include <utility>

namespace sdm::cli {

void BitPacker::Add(std::span<const BitValue> values) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t seen = 0;
  const auto pack = [&](size_t first, size_t count) {
    uint64_t eight = 0;
    std::memcpy(&eight, &values[first], count);
    seen |= eight;
    // The product gathers the low bit of each byte in its top byte, the first one highest.
    packed_.push_back(static_cast<char>((eight & 0x0101010101010101) * 0x8040201008040201 >> 56));
  };
  size_t first = 0;
  for (; first + 8 <= values.size(); first += 8) pack(first, 8);
  if (first < values.size()) pack(first, values.size() - first);
  for (; seen != 0; seen >>= 8) seen_ |= static_cast<uint8_t>(seen);
}

absl::StatusOr<client::BitRows> BitPacker::Finish(size_t width) && {
  return client::BitRows::FromPacked(width, std::move(packed_));
}

}  // namespace sdm::cli
