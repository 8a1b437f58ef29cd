#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/table/encoding/cell.h"
#include "core/table/encoding/labels.h"
#include "core/table/types/batch.h"
#include "core/table/types/config.h"

// Checks a whole batch against a memory's columns, and changes nothing.
namespace sdm::table {

struct ParsedColumn {
  ColumnType type = ColumnType::kAuto;  // The memory's, or else that of the first value here.
  std::vector<Cell> cells;              // None if the batch lacks the column or it is ignored.
};

struct ParsedBatch {
  size_t rows = 0;
  std::vector<ParsedColumn> columns;  // In the memory's order.
  // Whether a word such as "NA" was taken as missing only because its column has no type yet.
  bool has_undecided_words = false;

  const Cell& At(size_t row, size_t column) const;
};

struct LabelledBatch {
  ParsedBatch features;  // Of the rows that have a label.
  std::vector<Label> labels;
  Labels labels_after;
  size_t unlabelled_rows = 0;
};

// A batch's column belongs to the memory's column of that name, or else to the only one that
// differs from it in letter case, spaces, hyphens, underscores and dots.
absl::StatusOr<ParsedBatch> ParseFeatures(const Batch& batch, const Config& schema);
absl::StatusOr<LabelledBatch> ParseLabelled(const Batch& batch, const Config& schema,
                                            Labels labels);

}  // namespace sdm::table
