#include "server/table/table_model.h"

#include <memory>

#include "common/status_macros.h"
#include "internal/table.pb.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"
#include "server/table/table_kind.h"
#include "server/table/table_messages.h"

namespace sdm::server {
namespace {

absl::StatusOr<table::Config> ReadSchema(StateReader& in, uint32_t version) {
  if (version == 1) return version_1::ReadTableConfig(in);
  stored::TableSettings settings;
  SDM_RETURN_IF_ERROR(GetMessage(in, settings));
  return ToConfig(settings.config());
}

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version,
                                            ThreadPool& /*pool*/) {
  absl::StatusOr<table::Config> schema = ReadSchema(in, version);
  SDM_RETURN_IF_ERROR(AsDamage(schema.status()));
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory, table::TableMemory::Load(*std::move(schema), in));
  return std::make_unique<TableModel>(std::move(memory));
}

}  // namespace

const Kind kTableKind{.name = "table", .version = 2, .load = Load};

std::function<void()> TableModel::BeginSave(StateWriter& out) {
  stored::TableSettings settings;
  *settings.mutable_config() = ToMessage(memory_.schema());
  PutMessage(settings, out);
  memory_.Save(out);
  return [] {};
}

absl::StatusOr<std::string> TableModel::Upgrade(absl::string_view change,
                                                uint32_t /*version*/) const {
  return version_1::UpgradeTableChange(change);
}

absl::StatusOr<PreparedChange> TableModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::TableChange>(change));
  SDM_ASSIGN_OR_RETURN(table::Batch batch, ToBatch(parsed->learn().columns()));
  SDM_ASSIGN_OR_RETURN(const size_t growth_bytes, memory_.Check(batch));
  if (growth_bytes > 0 && rows_ahead > 0) {
    // The cost of a new category depends on the classes that the rows ahead may add, and so on.
    return absl::AbortedError("a batch that adds to the schema waits for those ahead of it");
  }

  PreparedChange prepared{.rows = batch.front().size(), .growth_bytes = growth_bytes};
  // The batch refers to the cells of `parsed`.
  prepared.apply = [this, parsed, batch = std::move(batch)]() -> absl::StatusOr<std::string> {
    SDM_ASSIGN_OR_RETURN(const table::LearnOutcome outcome, memory_.Learn(batch));
    v1::LearnTableResponse response;
    DescribeLearning(memory_, outcome, response);
    return response.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
