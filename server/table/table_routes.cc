#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "sdm/v1/table_service.pb.h"
#include "server/rows/survey_stream.h"
#include "server/rpc/kind_routes.h"
#include "server/table/table_model.h"

namespace sdm::server {
namespace {

absl::Status CheckRows(size_t count, size_t classes, size_t limit) {
  if (count <= limit) return absl::OkStatus();
  return rows::Invalid("the batch has ", count, " rows; with ", classes, " classes, send at most ",
                       limit, " at a time");
}

// Surveys one batch as if it were all the rows, unless its format is from a survey already.
template <typename Request>
absl::StatusOr<rows::TableReader> ReaderFor(const Request& request, rows::TableSchema&& schema,
                                            v1::SurveyPurpose purpose) {
  SDM_ASSIGN_OR_RETURN(
      rows::TableReader reader,
      rows::TableReader::Begin(std::move(schema), request.columns(), request.format(), purpose));
  SDM_ASSIGN_OR_RETURN(const int count, rows::CountRows(request.columns(), reader.format()));
  if (count == 0) return rows::Invalid("the batch has no rows");
  if (std::cmp_greater(count, table::kMaxBatchRows)) {
    return rows::Invalid("the batch has ", count, " rows; send at most ", table::kMaxBatchRows,
                         " at a time");
  }
  SDM_RETURN_IF_ERROR(reader.Survey(request.columns()));
  SDM_RETURN_IF_ERROR(reader.Settle());
  return reader;
}

absl::StatusOr<ModelPlan> Plan(const v1::TableConfig& config, v1::TableMemory& out) {
  SDM_ASSIGN_OR_RETURN(const TableModel empty, TableModel::Create(config));
  empty.Describe(out);
  const auto build = [&config](ThreadPool& /*pool*/) -> absl::StatusOr<std::unique_ptr<Model>> {
    SDM_ASSIGN_OR_RETURN(TableModel model, TableModel::Create(config));
    return std::make_unique<TableModel>(std::move(model));
  };
  return ModelPlan{empty.Bytes(), build};
}

absl::StatusOr<rows::TableSchema> SchemaFor(Call& call, const v1::SurveyTableRequest& first) {
  if (first.name().empty()) {
    SDM_ASSIGN_OR_RETURN(v1::TableConfig config,
                         rows::NewTableConfig(first.config(), first.columns(), first.format()));
    SDM_ASSIGN_OR_RETURN(const TableModel empty, TableModel::Create(std::move(config)));
    return empty.Schema(/*with_labels=*/true);
  }
  SDM_ASSIGN_OR_RETURN(const auto found, Find<TableModel>(call, first));
  return found.Read()->Schema(/*with_labels=*/true);
}

absl::Status SurveyTable(Call& call, const v1::SurveyTableRequest& first,
                         v1::SurveyTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(rows::TableSchema schema, SchemaFor(call, first));
  SDM_ASSIGN_OR_RETURN(rows::TableReader reader,
                       rows::TableReader::Begin(std::move(schema), first.columns(), first.format(),
                                                first.purpose(), first.kept()));
  // A copy checks the rows as they come, under the format that the first batch shows. That is
  // nearly always the format of them all, and then they need not come again.
  std::optional<rows::TableReader> early;
  bool is_first = true;
  const auto survey = [&](const rows::Columns& batch) {
    SDM_RETURN_IF_ERROR(reader.Survey(batch));
    if (batch.empty() || CountCells(batch[0]) == 0) return absl::OkStatus();
    if (std::exchange(is_first, false) && !early.emplace(reader).Settle().ok()) early.reset();
    if (early && !early->Check(batch).ok()) early.reset();
    return absl::OkStatus();
  };
  const auto settle = [&]() -> absl::StatusOr<bool> {
    SDM_RETURN_IF_ERROR(reader.Settle());
    response.mutable_notes()->Swap(&reader.notes());
    if (!early || early->format().SerializeAsString() != reader.format().SerializeAsString())
      return false;
    reader = *std::move(early);
    return true;
  };
  SDM_RETURN_IF_ERROR(rows::ReceiveSurvey(call, first, survey, settle,
                                          [&](auto& batch) { return reader.Check(batch); }));
  *response.mutable_format() = reader.format();
  if (first.name().empty()) {
    *response.mutable_config() = reader.config();
    // The memory then need not learn the first rows as classes too.
    if (reader.labels().type() == table::LabelType::kNumber) {
      response.mutable_config()->set_label_type(v1::LABEL_TYPE_NUMBER);
    }
  }
  response.set_rows(reader.rows());
  response.set_labelled_rows(reader.labelled_rows());
  response.mutable_kept()->Add(reader.kept().begin(), reader.kept().end());
  return absl::OkStatus();
}

// Reads the request's rows into a change, and makes it. `read` gets the model and the empty change.
template <typename Request>
absl::Status ChangeTable(
    Call& call, const Request& request, Message& outcome,
    absl::FunctionRef<absl::Status(const TableModel&, stored::TableChange&)> read) {
  // A load that is resumed may have another format, since its memory has learned meanwhile.
  Request content = WithoutNames(request);
  content.clear_format();
  // The three requests have the same fields, and one must not pass for a repeat of another.
  if constexpr (!std::is_same_v<Request, v1::LearnTableRequest>)
    content.set_name(content.GetTypeName());
  const RequestKey key{request.request_id(), DigestOf(content)};
  content = {};
  // Each further round means that another writer's rows have amended the schema.
  constexpr int kMostRounds = 16;
  for (int round = 1;; ++round) {
    SDM_ASSIGN_OR_RETURN(const auto found, Find<TableModel>(call, request));
    stored::TableChange change;
    const absl::Status refusal = read(*found.Read(), change);
    if (!refusal.ok()) change.Clear();
    absl::Status status = call.Change(*found.hosted, key, change, outcome, refusal);
    if (!absl::IsAborted(status) || round == kMostRounds) return status;
  }
}

// Rows with their labels, or keys with theirs.
template <typename Request>
absl::Status LearnTable(Call& call, const Request& request, v1::LearnTableResponse& response) {
  constexpr bool kByKey = std::is_same_v<Request, v1::LabelTableRequest>;
  rows::Notes notes;
  const auto read = [&](const TableModel& model, stored::TableChange& change) -> absl::Status {
    const table::TableMemory& memory = model.memory();
    SDM_ASSIGN_OR_RETURN(
        rows::TableReader reader,
        ReaderFor(request, model.Schema(/*with_labels=*/true),
                  kByKey ? v1::SURVEY_PURPOSE_LABEL : v1::SURVEY_PURPOSE_UNSPECIFIED));
    stored::TableRows& out = kByKey ? *change.mutable_label() : *change.mutable_learn();
    SDM_ASSIGN_OR_RETURN(out, reader.Read(request.columns()));
    out.set_revision(model.revision());
    reader.AddWarnings(out, memory);
    notes.Swap(&reader.notes());
    // Not in Prepare, which must take every change that is already in the log.
    const size_t classes = reader.labels().classes().size();
    return CheckRows(reader.rows(), classes, MaxLearnRows(memory.schema(), classes));
  };
  SDM_RETURN_IF_ERROR(ChangeTable(call, request, response, read));
  response.mutable_notes()->MergeFrom(notes);
  return absl::OkStatus();
}

template <typename Request>
absl::StatusOr<stored::TableRows> ReadToPredict(const Request& request,
                                                rows::TableSchema&& schema) {
  SDM_ASSIGN_OR_RETURN(rows::TableReader reader,
                       ReaderFor(request, std::move(schema), v1::SURVEY_PURPOSE_PREDICT));
  return reader.Read(request.columns());
}

void DescribePredictions(const table::TableMemory& memory, const table::Predictions& predictions,
                         v1::PredictTableResponse& out) {
  const auto copy = [](const auto& from, auto* to) { to->Add(from.begin(), from.end()); };
  copy(predictions.evidence_rows, out.mutable_evidence_rows());
  copy(predictions.selected_counts, out.mutable_selected_counts());
  copy(predictions.unfamiliar_cells, out.mutable_unfamiliar_cells());
  if (memory.learner().is_number()) {
    copy(predictions.values, out.mutable_numbers());
    copy(predictions.margins, out.mutable_margins());
    if (memory.labels().rows() > 1) out.set_margin(memory.learner().margin());
    return;
  }
  const std::vector<std::string>& classes = memory.labels().classes().names();
  copy(classes, out.mutable_classes());
  copy(predictions.values, out.mutable_probabilities());
  for (size_t first = 0; first < predictions.values.size(); first += classes.size()) {
    const auto row = std::span(predictions.values).subspan(first, classes.size());
    out.add_class_indexes(std::ranges::max_element(row) - row.begin());
  }
}

absl::Status Predict(Call& call, const TypedMemory<TableModel>& found,
                     const stored::TableRows& typed, v1::PredictTableResponse& response) {
  table::Batch batch = ToBatch(typed);
  const size_t rows = batch.rows;
  const auto predict = [&](size_t first, size_t count,
                           const IsCancelled& cancelled) -> absl::Status {
    const auto model = found.Read();
    const table::TableMemory& memory = model->memory();
    const size_t classes = memory.labels().classes().size();
    SDM_RETURN_IF_ERROR(CheckRows(rows, classes, MaxPredictRows(classes)));
    batch.columns.resize(memory.schema().columns.size());  // Some may have been added meanwhile.
    SDM_ASSIGN_OR_RETURN(const table::Predictions predictions,
                         count == rows
                             ? memory.Predict(batch, call.pool(), cancelled)
                             : memory.Predict(batch.Slice(first, count), call.pool(), cancelled));
    const int earlier_classes = response.classes_size();
    response.clear_classes();
    DescribePredictions(memory, predictions, response);
    if (first == 0 || response.classes_size() == earlier_classes) return absl::OkStatus();
    return absl::AbortedError("the memory's classes changed during the prediction; try again");
  };
  return ReadInTurns(call, *found.hosted, rows, predict);
}

absl::Status PredictTable(Call& call, const v1::PredictTableRequest& request,
                          v1::PredictTableResponse& response) {
  if (!request.format().key().empty()) return rows::Invalid("rows with a key go to RememberTable");
  SDM_ASSIGN_OR_RETURN(const auto found, Find<TableModel>(call, request));
  SDM_RETURN_IF_ERROR(found.Read()->memory().CheckHasLearned());
  rows::TableSchema schema = found.Read()->Schema(/*with_labels=*/false);
  SDM_ASSIGN_OR_RETURN(const stored::TableRows typed, ReadToPredict(request, std::move(schema)));
  return Predict(call, found, typed, response);
}

// The predictions are too large for a change's outcome. The memory keeps them with the rows, and
// they are read back from there, also for a repeat.
absl::Status RememberTable(Call& call, const v1::RememberTableRequest& request,
                           v1::PredictTableResponse& response) {
  stored::TableRows typed;
  const auto read = [&](const TableModel& model, stored::TableChange& change) -> absl::Status {
    if (request.format().key().empty()) return rows::Invalid("format needs the key's column");
    const table::TableMemory& memory = model.memory();
    SDM_RETURN_IF_ERROR(memory.CheckHasLearned());
    SDM_ASSIGN_OR_RETURN(typed, ReadToPredict(request, model.Schema(/*with_labels=*/false)));
    typed.set_revision(model.revision());
    *change.mutable_remember() = typed;
    const size_t classes = memory.labels().classes().size();
    return CheckRows(typed.rows(), classes,
                     std::min(MaxPredictRows(classes), MaxLearnRows(memory.schema(), classes)));
  };
  SDM_RETURN_IF_ERROR(ChangeTable(call, request, response, read));
  SDM_ASSIGN_OR_RETURN(const auto found, Find<TableModel>(call, request));
  return Predict(call, found, typed, response);
}

// This enum lists the same values in the same order on both sides.
static_assert(static_cast<int>(table::Aspect::kTimeOfYear) == v1::ColumnAspect_MAX);

void DescribeValue(const table::TableMemory& memory, const table::ValueEffect& value,
                   v1::ValueEffect& out) {
  using enum table::ValueEffect::Kind;
  if (value.kind == kRange) {
    out.set_low(value.low);
    out.set_high(value.high);
  }
  if (value.kind == kCategory || value.kind == kWord) out.set_category(value.category);
  out.set_missing(value.kind == kMissingCell);
  out.set_row_share(value.row_share);
  if (!memory.learner().is_number()) {
    out.set_favoured_class(memory.labels().classes().names()[value.favoured_class]);
  }
  out.set_effect(value.effect);
}

void DescribeExplanation(const table::TableMemory& memory,
                         std::span<const table::FieldImportance> fields,
                         v1::ExplainTableResponse& out) {
  constexpr int kMaxColumnsWithValues = 256;  // Keeps the largest reply within gRPC's limit.
  double total = 0;
  for (const table::FieldImportance& field : fields) total += field.importance;
  for (const table::FieldImportance& field : fields) {
    v1::ColumnImportance& column = *out.add_columns();
    column.set_column(memory.schema().columns[field.column].name);
    column.set_aspect(static_cast<v1::ColumnAspect>(field.aspect));
    column.set_importance(field.importance);
    column.set_share(total > 0 ? field.importance / total : 0);
    if (out.columns_size() > kMaxColumnsWithValues) continue;
    for (const table::ValueEffect& value : field.values) {
      DescribeValue(memory, value, *column.add_values());
    }
  }
}

absl::Status ExplainTable(Call& call, const v1::ExplainTableRequest& request,
                          v1::ExplainTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto found, Find<TableModel>(call, request));
  constexpr size_t kScratchBytes = 16 << 20;
  SDM_RETURN_IF_ERROR(call.Reserve(kScratchBytes));
  std::vector<table::FieldImportance> fields;
  const auto explain = [&](size_t first, size_t count,
                           const IsCancelled& cancelled) -> absl::Status {
    SDM_ASSIGN_OR_RETURN(const auto more,
                         found.Read()->memory().Explain(call.pool(), cancelled, first, count));
    std::ranges::inplace_merge(fields, fields.insert(fields.end(), more.begin(), more.end()),
                               std::greater(), &table::FieldImportance::importance);
    return absl::OkStatus();
  };
  const size_t count = ExplainedCount(found.Read()->memory().encoder());
  SDM_RETURN_IF_ERROR(ReadInTurns(call, *found.hosted, count, explain));
  DescribeExplanation(found.Read()->memory(), fields, response);
  return absl::OkStatus();
}

}  // namespace

void AddTableRoutes(Routes& routes) {
  AddCreate<TableModel, v1::CreateTableMemoryRequest>(
      routes, &v1::CreateTableMemoryResponse::mutable_table_memory, Plan);
  AddGet<TableModel, v1::GetTableMemoryRequest>(routes,
                                                &v1::GetTableMemoryResponse::mutable_table_memory);
  routes.Add(Role::kReadOnly, SurveyTable);
  routes.Add(Role::kReadWrite, LearnTable<v1::LearnTableRequest>);
  routes.Add(Role::kReadWrite, LearnTable<v1::LabelTableRequest>);
  routes.Add(Role::kReadWrite, RememberTable);
  routes.Add(Role::kReadOnly, PredictTable);
  routes.Add(Role::kReadOnly, ExplainTable);
}

}  // namespace sdm::server
