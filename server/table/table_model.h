#pragma once

#include <utility>

#include "core/table/table_memory.h"
#include "internal/table.pb.h"
#include "server/kinds.h"
#include "server/rows/table_reader.h"

namespace sdm::server {

class TableModel final : public Model {
 public:
  static constexpr const Kind& kKind = kTableKind;

  // `memory` has the core's part of the settings.
  TableModel(stored::TableSettings settings, table::TableMemory memory)
      : settings_(std::move(settings)), memory_(std::move(memory)) {}

  // An empty memory is small: its weights and sample come with its first rows.
  static absl::StatusOr<TableModel> Create(v1::TableConfig config);

  const table::TableMemory& memory() const { return memory_; }
  uint32_t revision() const { return settings_.revision(); }
  rows::TableSchema Schema(bool with_labels) const;
  // Fills in all but `out.memory`.
  void Describe(v1::TableMemory& out) const;

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_.Bytes(); }
  std::vector<ScoreFigure> Scores() const override;
  std::function<void()> BeginSave(StateWriter& out) override;

 private:
  absl::Status CheckRevision(const stored::TableRows& rows) const;
  absl::StatusOr<PreparedChange> PrepareToRemember(
      std::shared_ptr<const stored::TableChange> change);

  stored::TableSettings settings_;
  table::TableMemory memory_;
};

// The most rows whose probabilities fit in a reply.
size_t MaxPredictRows(size_t classes);

// The result views `rows`.
table::Batch ToBatch(const stored::TableRows& rows);

}  // namespace sdm::server
