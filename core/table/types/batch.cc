#include "core/table/types/batch.h"

#include <algorithm>

#include "common/quoted.h"
#include "core/table/types/checks.h"

namespace sdm::table {

Batch Batch::Slice(size_t first, size_t count) const {
  const auto slice = [&](const BatchColumn& column) {
    BatchColumn part;
    if (!column.numbers.empty()) part.numbers = column.numbers.subspan(first, count);
    if (!column.names.empty()) {
      part.names.assign(column.names.begin() + first, column.names.begin() + first + count);
    }
    return part;
  };
  Batch part{.rows = count, .labels = slice(labels), .schema = schema};
  if (!keys.empty()) part.keys.assign(keys.begin() + first, keys.begin() + first + count);
  for (const BatchColumn& column : columns) part.columns.push_back(slice(column));
  return part;
}

absl::Status Validate(const Batch& batch, const Config& schema) {
  if (batch.rows > kMaxBatchRows) {
    return Invalid("the batch has %d rows; send at most %d at a time", batch.rows, kMaxBatchRows);
  }
  const auto fits = [&](const auto& cells, bool allowed) {
    return cells.empty() || (allowed && cells.size() == batch.rows);
  };
  const auto is_key = [](absl::string_view key) {
    return !key.empty() && key.size() <= kMaxTextBytes;
  };
  if (!std::ranges::all_of(batch.keys, is_key)) return Invalid("a key is empty, or too long");
  const bool has_keys_alone = batch.keys.size() == batch.rows && batch.columns.empty();
  if ((batch.columns.size() != schema.columns.size() && !has_keys_alone) ||
      !fits(batch.keys, true) || !fits(batch.labels.names, true) ||
      !fits(batch.labels.numbers, true)) {
    return Invalid("the batch does not have the memory's shape");
  }
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const auto& [numbers, names] = batch.columns[i];
    const ColumnType type = schema.columns[i].type;
    const bool is_used = type != ColumnType::kAuto && type != ColumnType::kIgnored;
    const auto is_too_large = [](double number) { return std::abs(number) > kMaxCellMagnitude; };
    const auto is_too_long = [](absl::string_view name) { return name.size() > kMaxFreeTextBytes; };
    if (!fits(names, HasNames(type)) || !fits(numbers, is_used && !HasNames(type)) ||
        std::ranges::any_of(names, is_too_long) || std::ranges::any_of(numbers, is_too_large)) {
      return Invalid("the cells of column %s do not fit its type, or the limits",
                     QuotedCell(schema.columns[i].name));
    }
  }
  return absl::OkStatus();
}

}  // namespace sdm::table
