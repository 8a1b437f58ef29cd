#pragma once

#include <span>

#include "sdm/v1/table_service.pb.h"
#include "server/table/table_model.h"

// Between the API's messages and the table memory's own types.
namespace sdm::server {

// The most rows whose probabilities fit in a reply.
size_t MaxPredictRows(size_t classes);

// Over the last rows, or over all.
v1::TableScore ScoreOf(const table::Learner& learner, bool is_recent);

// The scores.
void DescribeLearning(const table::TableMemory& memory, const table::LearnOutcome& outcome,
                      v1::LearnTableResponse& out);

void DescribePredictions(const table::TableMemory& memory, const table::Predictions& predictions,
                         v1::PredictTableResponse& out);

void DescribeExplanation(const table::TableMemory& memory,
                         std::span<const table::FieldImportance> fields,
                         v1::ExplainTableResponse& out);

}  // namespace sdm::server
