#include "core/table/encoding/parsed_batch.h"

#include <numeric>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "common/status_macros.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

// Finds a memory's columns by name. The label comes after the last of them.
class ColumnFinder {
 public:
  explicit ColumnFinder(const Config& schema) {
    for (const ColumnSpec& column : schema.columns) exact_.emplace(column.name, exact_.size());
    exact_.emplace(schema.label, exact_.size());
  }

  std::optional<size_t> Find(absl::string_view name) {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    if (loose_.empty()) {
      for (const auto& [known, index] : exact_) {
        const auto [entry, is_new] = loose_.emplace(LooseName(known), index);
        if (!is_new) entry->second = std::nullopt;
      }
    }
    const auto found = loose_.find(LooseName(name));
    return found == loose_.end() ? std::nullopt : found->second;
  }

 private:
  absl::flat_hash_map<absl::string_view, size_t> exact_;
  absl::flat_hash_map<std::string, std::optional<size_t>> loose_;  // No index if ambiguous.
};

// The batch's column, or null, for each of the memory's columns and then for its label.
absl::StatusOr<std::vector<const BatchColumn*>> MatchColumns(const Batch& batch,
                                                             const Config& schema) {
  if (batch.empty()) return Invalid("the batch has no columns");
  const size_t rows = batch.front().size();
  if (rows > kMaxBatchRows) {
    return Invalid("the batch has %d rows; send at most %d at a time", rows, kMaxBatchRows);
  }
  ColumnFinder finder(schema);
  std::vector<const BatchColumn*> matched(schema.columns.size() + 1);
  for (const BatchColumn& column : batch) {
    const std::optional<size_t> index = finder.Find(column.name);
    if (!index) {
      return Invalid("the memory has no column %s; rename it or leave it out", Quoted(column.name));
    }
    if (std::exchange(matched[*index], &column) != nullptr) {
      return Invalid("column %s stands twice in the batch", Quoted(column.name));
    }
    if (!column.numbers.empty() && !column.texts.empty()) {
      return Invalid("column %s has both numbers and texts; give one", Quoted(column.name));
    }
    if (column.size() != rows) {
      return Invalid("column %s has %d cells, but column %s has %d", Quoted(column.name),
                     column.size(), Quoted(batch.front().name), rows);
    }
  }
  if (rows == 0) return Invalid("the batch has no rows");
  return matched;
}

bool DependsOnType(const BatchColumn& column, size_t row) {
  return IsMissing(column, row, ColumnType::kAuto) != IsMissing(column, row, ColumnType::kCategory);
}

absl::StatusOr<ParsedBatch> ParseRows(std::span<const BatchColumn* const> matched,
                                      const Config& schema, std::span<const size_t> rows) {
  ParsedBatch parsed{.rows = rows.size()};
  for (size_t i = 0; i < schema.columns.size(); ++i) {
    ParsedColumn& column = parsed.columns.emplace_back(ParsedColumn{schema.columns[i].type});
    if (matched[i] == nullptr || column.type == ColumnType::kIgnored) continue;
    column.cells.reserve(rows.size());
    for (const size_t row : rows) {
      if (column.type == ColumnType::kAuto) {
        parsed.has_undecided_words |= DependsOnType(*matched[i], row);
        if (!IsMissing(*matched[i], row, column.type)) column.type = InferType(*matched[i], row);
      }
      SDM_ASSIGN_OR_RETURN(Cell cell, ReadCell(*matched[i], row, column.type));
      column.cells.push_back(std::move(cell));
    }
  }
  return parsed;
}

}  // namespace

const Cell& ParsedBatch::At(size_t row, size_t column) const {
  static const Cell* const missing = new Cell;
  return columns[column].cells.empty() ? *missing : columns[column].cells[row];
}

absl::StatusOr<ParsedBatch> ParseFeatures(const Batch& batch, const Config& schema) {
  SDM_ASSIGN_OR_RETURN(const auto matched, MatchColumns(batch, schema));
  std::vector<size_t> rows(batch.front().size());
  std::iota(rows.begin(), rows.end(), 0);
  return ParseRows(matched, schema, rows);
}

absl::StatusOr<LabelledBatch> ParseLabelled(const Batch& batch, const Config& schema,
                                            Labels labels) {
  SDM_ASSIGN_OR_RETURN(const auto matched, MatchColumns(batch, schema));
  const BatchColumn* label_column = matched.back();
  if (label_column == nullptr) {
    return Invalid("the batch lacks the label column %s", Quoted(schema.label));
  }
  LabelledBatch result{.labels_after = std::move(labels)};
  std::vector<size_t> rows;
  bool has_undecided_words = false;
  for (size_t row = 0; row < label_column->size(); ++row) {
    const LabelType type = result.labels_after.type();
    has_undecided_words |= type == LabelType::kAuto && DependsOnType(*label_column, row);
    const bool classes = type == LabelType::kClasses;
    if (IsMissing(*label_column, row, classes ? ColumnType::kCategory : ColumnType::kNumber)) {
      continue;
    }
    SDM_ASSIGN_OR_RETURN(const Label label, result.labels_after.Read(*label_column, row));
    result.labels.push_back(label);
    rows.push_back(row);
  }
  result.unlabelled_rows = label_column->size() - rows.size();
  SDM_ASSIGN_OR_RETURN(result.features, ParseRows(matched, schema, rows));
  result.features.has_undecided_words |= has_undecided_words;
  return result;
}

}  // namespace sdm::table
