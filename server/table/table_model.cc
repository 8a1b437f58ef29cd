#include "server/table/table_model.h"

#include <memory>

#include "absl/strings/str_join.h"
#include "common/status_macros.h"
#include "core/table/types/checks.h"
#include "sdm/v1/table_service.pb.h"
#include "server/migration/version_1.h"
#include "server/storage/stored_message.h"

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

v1::TableScore ToMessage(const table::Score& score, bool is_number) {
  v1::TableScore out;
  out.set_scored_rows(score.rows);
  const auto rows = static_cast<double>(score.rows);
  if (rows > 0 && is_number) {
    out.set_mae(score.loss / rows);
    out.set_baseline_mae(score.baseline_loss / rows);
  } else if (rows > 0) {
    out.set_accuracy(score.correct / rows);
    out.set_baseline_accuracy(score.baseline_correct / rows);
    out.set_log_loss(score.loss / rows);
    out.set_baseline_log_loss(score.baseline_loss / rows);
  }
  return out;
}

// Over the last rows, or over all.
v1::TableScore ScoreOf(const table::Learner& learner, bool is_recent) {
  const table::Scoreboard& board = learner.scoreboard();
  v1::TableScore score = ToMessage(is_recent ? board.Recent() : board.total(), learner.is_number());
  if (const auto auc = is_recent ? board.RecentAuc() : board.Auc()) score.set_auc(*auc);
  return score;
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

size_t MaxPredictRows(size_t classes) {
  // Of 8 bytes each, which leaves room in gRPC's 4 MiB for the rest of a reply.
  constexpr size_t kMaxProbabilities = 400'000;
  return std::min(kMaxProbabilities / std::max<size_t>(classes, 1), table::kMaxBatchRows);
}

void TableModel::Describe(v1::TableMemory& out) const {
  const table::Learner& learner = memory_.learner();
  *out.mutable_config() = Schema(/*with_labels=*/false).config;
  out.mutable_config()->set_label_type(static_cast<v1::LabelType>(memory_.labels().type()));
  out.set_max_learn_rows(MaxLearnRows(memory_.schema(), table::kMaxClasses));
  out.set_rows(memory_.labels().rows());
  for (const std::string& name : memory_.labels().classes().names()) out.add_classes(name);
  out.set_max_predict_rows(MaxPredictRows(out.classes_size()));
  *out.mutable_score() = ScoreOf(learner, /*is_recent=*/false);
  *out.mutable_recent_score() = ScoreOf(learner, /*is_recent=*/true);
  if (!learner.is_number() && out.rows() > 0) {
    out.set_calibration_error(learner.scoreboard().CalibrationError());
  }
  out.set_remembered_rows(memory_.remembered().size());
  out.set_expired_rows(memory_.remembered().expired());
  out.set_drifting(learner.is_drifting());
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
  return version_1::UpgradeTableChange(change, settings_, memory_.labels());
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
    const table::LabelType type = memory_.labels().type();
    if (type != table::LabelType::kNumber) {
      *response.mutable_class_score() = ToMessage(outcome.as_classes, /*is_number=*/false);
    }
    if (type != table::LabelType::kClasses) {
      *response.mutable_number_score() = ToMessage(outcome.as_number, /*is_number=*/true);
    }
    return response.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
