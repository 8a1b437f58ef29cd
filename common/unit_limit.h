#pragma once

#include <cstddef>

namespace sdm {

// The longest unit of measure, such as "kg", that a memory keeps for a column.
inline constexpr size_t kMaxUnitBytes = 32;

}  // namespace sdm
