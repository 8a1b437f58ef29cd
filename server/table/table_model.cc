#include "server/table/table_model.h"

#include <memory>

#include "common/status_macros.h"
#include "server/migration/version_1.h"
#include "server/migration/version_1_rows.h"
#include "server/rows/table_config.h"
#include "server/storage/stored_message.h"
#include "server/table/table_kind.h"
#include "server/table/table_messages.h"

namespace sdm::server {
namespace {

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, uint32_t version,
                                            ThreadPool& /*pool*/) {
  stored::TableSettings settings;
  if (version == 1) *settings.mutable_config() = version_1::ReadTableConfig(in);
  SDM_RETURN_IF_ERROR(version == 1 ? in.status() : GetMessage(in, settings));
  absl::StatusOr<table::Config> schema = rows::ToCoreConfig(settings.config());
  SDM_RETURN_IF_ERROR(AsDamage(schema.status()));
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory, table::TableMemory::Load(*std::move(schema), in));
  return std::make_unique<TableModel>(std::move(settings), std::move(memory));
}

table::BatchColumn ToColumn(const stored::TableCells& cells) {
  return {{cells.numbers().data(), static_cast<size_t>(cells.numbers_size())},
          {cells.names().begin(), cells.names().end()}};
}

}  // namespace

const Kind kTableKind{.name = "table", .version = 2, .load = Load};

table::Batch ToBatch(const stored::TableRows& rows) {
  table::Batch batch{.rows = rows.rows(), .labels = ToColumn(rows.labels())};
  for (const stored::TableCells& cells : rows.columns()) batch.columns.push_back(ToColumn(cells));
  return batch;
}

absl::StatusOr<TableModel> TableModel::Create(v1::TableConfig config) {
  SDM_ASSIGN_OR_RETURN(table::Config schema, rows::ToCoreConfig(config));
  config.DiscardUnknownFields();
  if (config.rule() == v1::TABLE_RULE_UNSPECIFIED) config.set_rule(v1::TABLE_RULE_GRADIENT);
  config.set_locations(schema.locations);
  config.set_evolve(schema.evolve);
  for (v1::ColumnSpec& spec : *config.mutable_columns()) {
    spec.clear_categories_like_missing();
    spec.clear_decimal_mark();
    spec.clear_date_order();
  }
  stored::TableSettings settings;
  *settings.mutable_config() = std::move(config);
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory, table::TableMemory::Create(std::move(schema)));
  return TableModel(std::move(settings), std::move(memory));
}

rows::TableSchema TableModel::Schema(bool with_labels) const {
  const table::Encoder& encoder = memory_.encoder();
  rows::TableSchema schema{.config = settings_.config()};
  for (int i = 0; i < schema.config.columns_size(); ++i) {
    schema.learned.push_back(encoder.HasFields(i));
  }
  for (const table::Field& field : encoder.fields()) {
    rows::ListNamesLikeMissing(field.names, *schema.config.mutable_columns(field.column));
  }
  if (with_labels) schema.labels = memory_.labels();
  return schema;
}

std::function<void()> TableModel::BeginSave(StateWriter& out) {
  PutMessage(settings_, out);
  memory_.Save(out);
  return [] {};
}

absl::StatusOr<std::string> TableModel::Upgrade(absl::string_view change,
                                                uint32_t /*version*/) const {
  v1::LearnTableRequest request;
  if (!request.ParseFromArray(change.data(), static_cast<int>(change.size()))) {
    return absl::DataLossError("a change of version 1 is damaged");
  }
  stored::TableChange upgraded;
  if (auto rows = version_1::ReadRows(request, settings_.config(), memory_.labels()); rows.ok()) {
    rows->set_revision(revision());
    *upgraded.mutable_learn() = *std::move(rows);
  } else {
    upgraded.set_refusal(std::string(rows.status().message()));
  }
  return upgraded.SerializeAsString();
}

absl::Status TableModel::CheckRevision(const stored::TableRows& rows) const {
  if (rows.revision() == revision()) return absl::OkStatus();
  return absl::AbortedError("other rows have changed the memory's schema meanwhile; try again");
}

absl::StatusOr<PreparedChange> TableModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::TableChange>(change));
  if (!parsed->has_learn()) return absl::InvalidArgumentError(parsed->refusal());
  SDM_RETURN_IF_ERROR(CheckRevision(parsed->learn()));
  table::Batch batch = ToBatch(parsed->learn());
  std::shared_ptr<const table::Config> schema;
  if (parsed->learn().has_config()) {
    SDM_ASSIGN_OR_RETURN(table::Config amended, rows::ToCoreConfig(parsed->learn().config()));
    schema = std::make_shared<table::Config>(std::move(amended));
    batch.schema = schema.get();
  }
  SDM_ASSIGN_OR_RETURN(const size_t growth_bytes, memory_.Check(batch));
  if (growth_bytes > 0 && rows_ahead > 0) {
    // The cost of a new category depends on the classes that the rows ahead may add, and so on.
    return absl::AbortedError("a batch that adds to the schema waits for those ahead of it");
  }

  PreparedChange prepared{.rows = batch.rows, .growth_bytes = growth_bytes};
  // The batch refers to `parsed` and `schema`.
  prepared.apply = [this, parsed, schema,
                    batch = std::move(batch)]() -> absl::StatusOr<std::string> {
    const stored::TableRows& rows = parsed->learn();
    SDM_RETURN_IF_ERROR(CheckRevision(rows));
    SDM_ASSIGN_OR_RETURN(const table::LearnOutcome outcome, memory_.Learn(batch));
    if (rows.has_config()) {
      *settings_.mutable_config() = rows.config();
      settings_.set_revision(revision() + 1);
    }
    v1::LearnTableResponse response;
    response.set_rows(rows.rows());
    response.set_unlabelled_rows(rows.unlabelled_rows());
    DescribeLearning(memory_, outcome, response);
    return response.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
