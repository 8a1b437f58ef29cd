#pragma once

#include <array>

#include "absl/strings/string_view.h"

namespace sdm {

// What files have in a cell that is missing. In these exact spellings: Na, Nan and Nat are names.
inline constexpr auto kWordsForMissing = std::to_array<absl::string_view>(
    {"?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"});

}  // namespace sdm
