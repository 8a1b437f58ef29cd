#pragma once

#include <cstddef>

// The limits of a table memory.
namespace sdm::table {

inline constexpr size_t kMaxColumns = 4352;  // Not counting the label.
inline constexpr size_t kMaxClasses = 1024;
// A label with more different whole numbers than this is a quantity.
inline constexpr size_t kMaxWholeNumberClasses = 20;
inline constexpr size_t kMaxBatchRows = 8192;
// Of a column's name, a class, a key or a category. A longer category is learned by its hash.
inline constexpr size_t kMaxTextBytes = 256;
// The rest of a longer free text is left out, and so are a row's texts past the second limit.
inline constexpr size_t kMaxFreeTextBytes = 16 << 10;
inline constexpr size_t kMaxRowWordBytes = 128 << 10;
inline constexpr size_t kMaxLabelDelay = 65536;
// Categories beyond these are learned by their hash, so a column of ids cannot fill the RAM.
inline constexpr size_t kMaxCategoriesPerColumn = 8192;
inline constexpr size_t kMaxCategories = 65536;
// Sums must stay finite: in doubles for cells, and in float weights for labels.
inline constexpr double kMaxCellMagnitude = 1e100;
inline constexpr double kMaxLabelMagnitude = 1e24;

}  // namespace sdm::table
