#pragma once

#include <cstddef>
#include <cstdint>

// The CLI holds whole files to these before it sends any row.
namespace sdm {

inline constexpr size_t kMaxKeyBytes = 1024;
inline constexpr uint32_t kMaxWeight = 1'000'000'000;

}  // namespace sdm
