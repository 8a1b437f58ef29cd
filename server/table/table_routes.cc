#include <algorithm>
#include <memory>
#include <utility>

#include "core/table/types/checks.h"
#include "internal/table.pb.h"
#include "server/rpc/long_reads.h"
#include "server/table/table_kind.h"
#include "server/table/table_messages.h"
#include "server/table/table_model.h"

namespace sdm::server {
namespace {

// Of 8 bytes each, which leaves room in gRPC's 4 MiB for the rest of a reply.
constexpr size_t kMaxProbabilitiesPerReply = 400'000;

absl::Status CheckRows(size_t rows, size_t classes, size_t limit) {
  if (rows <= limit) return absl::OkStatus();
  return table::Invalid("the batch has %d rows; with %d classes, send at most %d at a time", rows,
                        classes, limit);
}

table::Batch RowsOf(const table::Batch& batch, size_t first, size_t count) {
  table::Batch part;
  for (const table::BatchColumn& column : batch) {
    table::BatchColumn& cells = part.emplace_back(table::BatchColumn{.name = column.name});
    if (column.texts.empty()) {
      cells.numbers = column.numbers.subspan(first, count);
    } else {
      cells.texts.assign(&column.texts[first], &column.texts[first] + count);
    }
  }
  return part;
}

absl::Status CreateTableMemory(Call& call, const v1::CreateTableMemoryRequest& request,
                               v1::CreateTableMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(table::Config config, ToConfig(request.config()));
  // An empty memory is small: its weights and sample come with its first rows.
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory, table::TableMemory::Create(std::move(config)));
  v1::TableMemory& created = *response.mutable_table_memory();
  DescribeTable(memory, created);
  const auto build = [&]() -> absl::StatusOr<std::unique_ptr<Model>> {
    return std::make_unique<TableModel>(std::move(memory));
  };
  return call.Create({.kind = kTableKind,
                      .name = request.name(),
                      .request_id = request.request_id(),
                      .digest = DigestOf(request.config()),
                      .bytes = memory.Bytes(),
                      .validate_only = request.validate_only()},
                     build, *created.mutable_memory());
}

absl::Status GetTableMemory(Call& call, const v1::GetTableMemoryRequest& request,
                            v1::GetTableMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kTableKind, request.name(), request.memory_id()));
  v1::TableMemory& out = *response.mutable_table_memory();
  Describe(hosted, *out.mutable_memory());
  DescribeTable(hosted->Read<TableModel>()->memory(), out);
  return absl::OkStatus();
}

absl::Status LearnTable(Call& call, const v1::LearnTableRequest& request,
                        v1::LearnTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kTableKind, request.name(), request.memory_id()));
  // Not in Prepare, which must take every change that is already in the log.
  SDM_ASSIGN_OR_RETURN(const table::Batch batch, ToBatch(request.columns()));
  const auto too_long = [&]() -> absl::Status {
    const size_t rows = batch.empty() ? 0 : batch.front().size();
    const auto model = hosted->Read<TableModel>();
    const table::Config& schema = model->memory().schema();
    if (rows <= MaxLearnRows(schema, table::kMaxClasses)) return absl::OkStatus();
    const size_t classes = model->memory().ClassesAfter(batch);
    return CheckRows(rows, classes, MaxLearnRows(schema, classes));
  }();
  stored::TableChange change;
  *change.mutable_learn() = WithoutNames(request);
  return call.Change(*hosted, {request.request_id(), DigestOf(change.learn())}, change, response,
                     too_long);
}

absl::Status PredictTable(Call& call, const v1::PredictTableRequest& request,
                          v1::PredictTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kTableKind, request.name(), request.memory_id()));
  SDM_ASSIGN_OR_RETURN(const table::Batch batch, ToBatch(request.columns()));
  const size_t rows = batch.empty() ? 0 : batch.front().size();
  const auto predict = [&](const TableModel& model, size_t first, size_t count,
                           const IsCancelled& cancelled) -> absl::Status {
    const table::TableMemory& memory = model.memory();
    const size_t classes = memory.labels().classes().size();
    if (classes > 0)
      SDM_RETURN_IF_ERROR(CheckRows(rows, classes, kMaxProbabilitiesPerReply / classes));
    // The first try takes the whole batch, and so checks it.
    SDM_ASSIGN_OR_RETURN(const table::Predictions predictions,
                         count == rows
                             ? memory.Predict(batch, call.pool(), cancelled)
                             : memory.Predict(RowsOf(batch, first, count), call.pool(), cancelled));
    const int earlier_classes = response.classes_size();
    response.clear_classes();
    DescribePredictions(memory, predictions, response);
    if (first == 0 || response.classes_size() == earlier_classes) return absl::OkStatus();
    return absl::AbortedError("the memory's classes changed during the prediction; try again");
  };
  return ReadInTurns<TableModel>(call, *hosted, rows, predict);
}

absl::Status ExplainTable(Call& call, const v1::ExplainTableRequest& request,
                          v1::ExplainTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kTableKind, request.name(), request.memory_id()));
  std::vector<table::FieldImportance> fields;
  const auto explain = [&](const TableModel& model, size_t first, size_t count,
                           const IsCancelled& cancelled) -> absl::Status {
    SDM_ASSIGN_OR_RETURN(const auto more,
                         model.memory().Explain(call.pool(), cancelled, first, count));
    std::ranges::inplace_merge(fields, fields.insert(fields.end(), more.begin(), more.end()),
                               std::greater(), &table::FieldImportance::importance);
    return absl::OkStatus();
  };
  const size_t count = hosted->Read<TableModel>()->memory().encoder().fields().size();
  SDM_RETURN_IF_ERROR(ReadInTurns<TableModel>(call, *hosted, count, explain));
  DescribeExplanation(hosted->Read<TableModel>()->memory(), fields, response);
  return absl::OkStatus();
}

}  // namespace

void AddTableRoutes(Routes& routes) {
  routes.Add(Role::kReadWrite, CreateTableMemory);
  routes.Add(Role::kReadOnly, GetTableMemory);
  routes.Add(Role::kReadWrite, LearnTable);
  routes.Add(Role::kReadOnly, PredictTable);
  routes.Add(Role::kReadOnly, ExplainTable);
}

}  // namespace sdm::server
