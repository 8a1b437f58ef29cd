#include <memory>
#include <utility>

#include "core/table/types/checks.h"
#include "internal/table.pb.h"
#include "server/rpc/routes.h"
#include "server/table/table_kind.h"
#include "server/table/table_messages.h"
#include "server/table/table_model.h"

namespace sdm::server {
namespace {

// Of 8 bytes each, which leaves room in gRPC's 4 MiB for the rest of a reply.
constexpr size_t kMaxProbabilitiesPerReply = 400'000;
// A row's work grows with the classes, and a call holds its memory throughout.
constexpr size_t kRowsAlwaysLearned = 1024;
constexpr size_t kMaxRowsTimesClasses = kRowsAlwaysLearned * table::kMaxClasses;

absl::Status CheckRowsTimesClasses(size_t rows, size_t classes, size_t limit) {
  if (rows * classes <= limit) return absl::OkStatus();
  return table::Invalid("the batch has %d rows; with %d classes, send at most %d at a time", rows,
                        classes, std::min(limit / classes, table::kMaxBatchRows));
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
                      .bytes = WithCopy(memory.Bytes()),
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
  absl::Status too_long;
  if (!batch.empty() && batch.front().size() > kRowsAlwaysLearned) {
    const size_t classes = hosted->Read<TableModel>()->memory().ClassesAfter(batch);
    too_long = CheckRowsTimesClasses(batch.front().size(), classes, kMaxRowsTimesClasses);
  }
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
  const auto model = hosted->Read<TableModel>();
  const table::TableMemory& memory = model->memory();
  SDM_RETURN_IF_ERROR(CheckRowsTimesClasses(batch.empty() ? 0 : batch.front().size(),
                                            memory.labels().classes().size(),
                                            kMaxProbabilitiesPerReply));
  SDM_ASSIGN_OR_RETURN(const table::Predictions predictions,
                       memory.Predict(batch, call.pool(), call.cancelled()));
  DescribePredictions(memory, predictions, response);
  return absl::OkStatus();
}

absl::Status ExplainTable(Call& call, const v1::ExplainTableRequest& request,
                          v1::ExplainTableResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto hosted,
                       call.Find(kTableKind, request.name(), request.memory_id()));
  const auto model = hosted->Read<TableModel>();
  SDM_ASSIGN_OR_RETURN(const auto fields, model->memory().Explain(call.pool(), call.cancelled()));
  DescribeExplanation(model->memory(), fields, response);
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
