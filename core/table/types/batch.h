#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/table/types/config.h"

namespace sdm::table {

// One column of a batch: names for a category, a boolean or a text, and otherwise numbers. A text
// is its words, parted by single spaces. A date is seconds since 1970 UTC. NaN and "" are missing
// cells, and so are all those of a column that has none.
struct BatchColumn {
  std::span<const double> numbers;
  std::vector<absl::string_view> names;

  double number(size_t row) const { return numbers.empty() ? NAN : numbers[row]; }
  absl::string_view name(size_t row) const { return names.empty() ? "" : names[row]; }
  bool missing(size_t row) const { return std::isnan(number(row)) && name(row).empty(); }
};

// Typed rows. The batch views its caller's data.
struct Batch {
  size_t rows = 0;
  std::vector<BatchColumn> columns;  // In the memory's order.
  // To learn: each row's class, its number, or both while the label may be either.
  BatchColumn labels;
  // To remember rows, or to learn remembered ones. The batch then needs no columns.
  std::vector<absl::string_view> keys;
  // To learn, or null: the memory's schema from these rows on. Beside the present one it may give
  // a column or the label a type, make a column a category or a category a text, tell more names
  // apart, add columns at the end, and set the label's delay.
  const Config* schema = nullptr;

  Batch Slice(size_t first, size_t count) const;
};

// Whether the columns fit the schema, and their numbers the limits.
absl::Status Validate(const Batch& batch, const Config& schema);

}  // namespace sdm::table
