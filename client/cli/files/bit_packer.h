#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "absl/status/statusor.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

inline constexpr size_t kMaxRowBits = 16384;

// A value in a file of bits. One flag each, so that OR tells which occur; the lowest is the bit.
enum BitValue : uint8_t { kOne = 1, kZero = 2, kMinusOne = 4, kNotABit = 8 };

template <typename Number>
BitValue ToBitValue(Number number) {
  // Arithmetic, not branches: the bits of a good pattern cannot be predicted.
  const auto flag_if = [](bool holds, BitValue flag) -> uint8_t { return -uint8_t{holds} & flag; };
  uint8_t flags = flag_if(number == 1, kOne) | flag_if(number == 0, kZero);
  if constexpr (std::is_signed_v<Number>) flags |= flag_if(number == -1, kMinusOne);
  return static_cast<BitValue>(flags | flag_if(flags == 0, kNotABit));
}

// Packs the values that a reader finds into rows.
class BitPacker {
 public:
  // Extends the current row. Only a row's last part may have a size that is no multiple of 8.
  void Add(std::span<const BitValue> values);

  bool saw(BitValue value) const { return (seen_ & value) != 0; }
  // Such values are neither 0/1 nor -1/1.
  bool saw_zero_and_minus_one() const { return saw(kZero) && saw(kMinusOne); }

  absl::StatusOr<client::BitRows> Finish(size_t width) &&;

 private:
  std::string packed_;
  uint8_t seen_ = 0;
};

}  // namespace sdm::cli
