#include "server/table/table_model.h"

#include <memory>

#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "core/table/types/checks.h"
#include "server/migration/version_1.h"
#include "server/migration/version_1_rows.h"
#include "server/rows/table_config.h"
#include "server/storage/stored_message.h"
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
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory,
                       table::TableMemory::Load(*std::move(schema), in, version));
  return std::make_unique<TableModel>(std::move(settings), std::move(memory));
}

table::BatchColumn ToColumn(const stored::TableCells& cells) {
  return {{cells.numbers().data(), static_cast<size_t>(cells.numbers_size())},
          {cells.names().begin(), cells.names().end()}};
}

// Names the first few keys of these rows.
void WarnOfKeys(const stored::TableRows& rows, std::span<const uint32_t> which,
                absl::string_view problem, rows::Notes& notes) {
  constexpr size_t kMostNamed = 5;
  if (which.empty()) return;
  std::vector<std::string> keys;
  for (const uint32_t row : which.first(std::min(which.size(), kMostNamed))) {
    keys.push_back(QuotedCell(rows.keys(static_cast<int>(row))));
  }
  if (which.size() > kMostNamed) keys.emplace_back("...");
  rows::AddWarning(rows.key_column(), absl::StrCat(problem, ": ", absl::StrJoin(keys, ", ")),
                   notes);
}

}  // namespace

const Kind kTableKind{.name = "table", .version = table::kStateVersion, .load = Load};

table::Batch ToBatch(const stored::TableRows& rows) {
  table::Batch batch{.rows = rows.rows(), .labels = ToColumn(rows.labels())};
  for (const stored::TableCells& cells : rows.columns()) batch.columns.push_back(ToColumn(cells));
  batch.keys.assign(rows.keys().begin(), rows.keys().end());
  return batch;
}

absl::StatusOr<TableModel> TableModel::Create(v1::TableConfig config) {
  SDM_ASSIGN_OR_RETURN(table::Config schema, rows::ToCoreConfig(config));
  config.DiscardUnknownFields();
  config.clear_key_column();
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

std::vector<ScoreFigure> TableModel::Scores() const {
  std::vector<ScoreFigure> figures;
  for (const bool is_recent : {false, true}) {
    const v1::TableScore score = ScoreOf(memory_.learner(), is_recent);
    if (score.has_mae()) figures.push_back({"mae", is_recent, score.mae()});
    if (score.has_accuracy()) figures.push_back({"accuracy", is_recent, score.accuracy()});
    if (score.has_log_loss()) figures.push_back({"log_loss", is_recent, score.log_loss()});
    if (score.has_auc()) figures.push_back({"auc", is_recent, score.auc()});
  }
  return figures;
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

absl::StatusOr<PreparedChange> TableModel::PrepareToRemember(
    std::shared_ptr<const stored::TableChange> change) {
  SDM_RETURN_IF_ERROR(CheckRevision(change->remember()));
  table::Batch batch = ToBatch(change->remember());
  SDM_ASSIGN_OR_RETURN(const size_t growth_bytes, memory_.CheckRemember(batch));
  PreparedChange prepared{.rows = batch.rows, .growth_bytes = growth_bytes};
  // The batch refers to `change`.
  prepared.apply = [this, change = std::move(change),
                    batch = std::move(batch)]() -> absl::StatusOr<std::string> {
    const stored::TableRows& rows = change->remember();
    SDM_RETURN_IF_ERROR(CheckRevision(rows));
    SDM_ASSIGN_OR_RETURN(const std::vector<uint32_t> repeated, memory_.Remember(batch));
    settings_.mutable_config()->set_key_column(rows.key_column());
    v1::PredictTableResponse response;
    response.set_repeated_keys(repeated.size());
    WarnOfKeys(rows, repeated,
               "has keys that were waiting for a label, and now stand for the later row",
               *response.mutable_notes());
    return response.SerializeAsString();
  };
  return prepared;
}

absl::StatusOr<PreparedChange> TableModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::TableChange>(change));
  if (parsed->has_remember()) return PrepareToRemember(parsed);
  if (parsed->has_refusal()) return absl::InvalidArgumentError(parsed->refusal());
  const stored::TableRows& rows = parsed->has_label() ? parsed->label() : parsed->learn();
  SDM_RETURN_IF_ERROR(CheckRevision(rows));
  table::Batch batch = ToBatch(rows);
  std::shared_ptr<const table::Config> schema;
  if (rows.has_config()) {
    SDM_ASSIGN_OR_RETURN(table::Config amended, rows::ToCoreConfig(rows.config()));
    schema = std::make_shared<table::Config>(std::move(amended));
    batch.schema = schema.get();
  }
  SDM_ASSIGN_OR_RETURN(const size_t growth_bytes, memory_.Check(batch, rows_ahead));
  if (growth_bytes > 0 && rows_ahead > 0) {
    // The cost of a new category depends on the classes that the rows ahead may add, and so on.
    return absl::AbortedError("a batch that adds to the schema waits for those ahead of it");
  }

  PreparedChange prepared{.rows = batch.rows, .growth_bytes = growth_bytes};
  // The rows and the batch refer to `parsed` and `schema`.
  prepared.apply = [this, parsed, &rows, schema,
                    batch = std::move(batch)]() -> absl::StatusOr<std::string> {
    SDM_RETURN_IF_ERROR(CheckRevision(rows));
    SDM_ASSIGN_OR_RETURN(const table::LearnOutcome outcome, memory_.Learn(batch));
    if (rows.has_config()) {
      *settings_.mutable_config() = rows.config();
      settings_.set_revision(revision() + 1);
    }
    v1::LearnTableResponse response;
    response.set_rows(rows.rows() - outcome.unknown_keys.size());
    response.set_unknown_keys(outcome.unknown_keys.size());
    WarnOfKeys(rows, outcome.unknown_keys,
               "has keys that were never remembered, have expired or have had their label",
               *response.mutable_notes());
    response.set_unlabelled_rows(rows.unlabelled_rows());
    DescribeLearning(memory_, outcome, response);
    return response.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
