#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/table/table_memory.h"
#include "sdm/v1/table_service.pb.h"

// Between the API's messages and the table memory's own types.
namespace sdm::server {

v1::TableConfig ToMessage(const table::Config& schema);
absl::StatusOr<table::Config> ToConfig(const v1::TableConfig& config);

// The result views `columns`.
absl::StatusOr<table::Batch> ToBatch(
    const google::protobuf::RepeatedPtrField<v1::TableColumn>& columns);

// All but `out.memory`.
void DescribeTable(const table::TableMemory& memory, v1::TableMemory& out);

void DescribeLearning(const table::TableMemory& memory, const table::LearnOutcome& outcome,
                      v1::LearnTableResponse& out);

void DescribePredictions(const table::TableMemory& memory, const table::Predictions& predictions,
                         v1::PredictTableResponse& out);

void DescribeExplanation(const table::TableMemory& memory,
                         std::span<const table::FieldImportance> fields,
                         v1::ExplainTableResponse& out);

}  // namespace sdm::server
