#pragma once

#include <span>
#include <vector>

#include "absl/strings/string_view.h"

namespace sdm::table {

// One column of a batch: a cell for each row, as numbers or as texts. NaN and "" are missing
// cells. So are "?", "NA", "N/A", "NaN" and "null", except among categories and classes, where they
// are names. A date is seconds since 1970 UTC, or ISO 8601.
struct BatchColumn {
  absl::string_view name;
  std::span<const double> numbers;
  std::vector<absl::string_view> texts;

  size_t size() const { return numbers.size() + texts.size(); }
};

// Rows, column by column, in any order of columns. A column that is left out is missing in every
// row. The batch views its caller's data.
using Batch = std::vector<BatchColumn>;

}  // namespace sdm::table
