#pragma once

#include <utility>

#include "core/table/table_memory.h"
#include "server/model/model.h"

namespace sdm::server {

class TableModel final : public Model {
 public:
  explicit TableModel(table::TableMemory memory) : memory_(std::move(memory)) {}

  const table::TableMemory& memory() const { return memory_; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_.Bytes(); }
  std::function<void()> BeginSave(StateWriter& out) override;

 private:
  table::TableMemory memory_;
};

}  // namespace sdm::server
