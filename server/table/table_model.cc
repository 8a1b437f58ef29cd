#include "server/table/table_model.h"

#include <memory>

#include "common/status_macros.h"
#include "server/table/table_kind.h"
#include "server/table/table_messages.h"

namespace sdm::server {
namespace {

absl::StatusOr<std::unique_ptr<Model>> Load(StateReader& in, ThreadPool& /*pool*/) {
  SDM_ASSIGN_OR_RETURN(table::TableMemory memory, table::TableMemory::Load(in));
  return std::make_unique<TableModel>(std::move(memory));
}

}  // namespace

const Kind kTableKind{.name = "table", .version = 1, .load = Load};

absl::StatusOr<PreparedChange> TableModel::Prepare(absl::string_view change, uint64_t rows_ahead) {
  const auto request = std::make_shared<v1::LearnTableRequest>();
  if (!request->ParseFromArray(change.data(), static_cast<int>(change.size()))) {
    return absl::DataLossError("the change is not a batch of rows");
  }
  SDM_ASSIGN_OR_RETURN(table::Batch batch, ToBatch(request->columns()));
  SDM_ASSIGN_OR_RETURN(const size_t growth_bytes, memory_.Check(batch));
  if (growth_bytes > 0 && rows_ahead > 0) {
    // The cost of a new category depends on the classes that the rows ahead may add, and so on.
    return absl::AbortedError("a batch that adds to the schema waits for those ahead of it");
  }

  PreparedChange prepared{.rows = batch.front().size(), .growth_bytes = WithCopy(growth_bytes)};
  // The batch refers to the cells of `request`.
  prepared.apply = [this, request, batch = std::move(batch)]() -> absl::StatusOr<std::string> {
    SDM_ASSIGN_OR_RETURN(const table::LearnOutcome outcome, memory_.Learn(batch));
    v1::LearnTableResponse response;
    DescribeLearning(memory_, outcome, response);
    return response.SerializeAsString();
  };
  return prepared;
}

}  // namespace sdm::server
