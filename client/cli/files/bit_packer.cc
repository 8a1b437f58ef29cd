#include "client/cli/files/bit_packer.h"

#include <bit>
#include <cstring>
#include <utility>

namespace sdm::cli {

void BitPacker::Add(std::span<const BitValue> values) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t seen = 0;
  const auto pack = [&](uint64_t eight) {
    seen |= eight;
    // The product gathers the low bit of each byte in its top byte, the first one highest.
    return static_cast<char>((eight & 0x0101010101010101) * 0x8040201008040201 >> 56);
  };
  packed_.append(values.size() / 8, '\0');
  for (char& byte : std::span(packed_).last(values.size() / 8)) {
    uint64_t eight = 0;
    std::memcpy(&eight, values.data(), 8);
    byte = pack(eight);
    values = values.subspan(8);
  }
  if (!values.empty()) {
    uint64_t rest = 0;
    std::memcpy(&rest, values.data(), values.size());
    packed_.push_back(pack(rest));
  }
  for (; seen != 0; seen >>= 8) seen_ |= static_cast<uint8_t>(seen);
}

absl::StatusOr<client::BitRows> BitPacker::Finish(size_t width) && {
  return client::BitRows::FromPacked(width, std::move(packed_));
}

}  // namespace sdm::cli
