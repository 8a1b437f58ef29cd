#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "core/base/state_io.h"
#include "core/table/types/limits.h"

// Small aids for refusing bad input and bad saved state.
namespace sdm::table {

// Of the state that is saved. That of version 1 loads too.
inline constexpr uint32_t kStateVersion = 2;

template <typename... Args>
absl::Status Invalid(const absl::FormatSpec<Args...>& format, const Args&... args) {
  return absl::InvalidArgumentError(absl::StrFormat(format, args...));
}

template <typename Enum>
void PutEnum(Enum value, StateWriter& out) {
  out.Put<uint8_t>(static_cast<uint8_t>(value));
}

template <typename Enum>
Enum GetEnum(StateReader& in, Enum last) {
  const auto value = in.Get<uint8_t>();
  const bool known = in.Require(value <= static_cast<uint8_t>(last), "an option is unknown");
  return static_cast<Enum>(known ? value : 0);
}

template <typename Float>
void GetFinite(StateReader& in, std::span<Float> out) {
  in.GetArray<Float>(out);
  in.Require(std::ranges::all_of(out, [](Float value) { return std::isfinite(value); }),
             "a number is not finite");
}

template <typename Float>
Float GetFinite(StateReader& in) {
  Float value{};
  GetFinite<Float>(in, {&value, 1});
  return value;
}

inline bool IsIndexBelow(double value, size_t count) {
  return value >= 0 && value < count && value == std::floor(value);
}

// `classes` is 0 if the labels are numbers.
inline bool IsLabel(double label, size_t classes) {
  return classes > 0 ? IsIndexBelow(label, classes) : std::abs(label) <= kMaxLabelMagnitude;
}

// A count of rows, small enough that adding to it cannot wrap.
inline uint64_t GetCount(StateReader& in) {
  const auto count = in.Get<uint64_t>();
  return in.Require(count < uint64_t{1} << 60, "a count is out of range") ? count : 0;
}

}  // namespace sdm::table
