#include "server/table/table_messages.h"

#include <algorithm>

namespace sdm::server {
namespace {

// This enum lists the same values in the same order on both sides.
static_assert(static_cast<int>(table::Aspect::kTimeOfYear) == v1::ColumnAspect_MAX);

void DescribeScore(const table::Score& score, bool is_number, v1::TableScore& out) {
  out.set_scored_rows(score.rows);
  if (score.rows == 0) return;
  const auto rows = static_cast<double>(score.rows);
  if (is_number) {
    out.set_mae(score.loss / rows);
    out.set_baseline_mae(score.baseline_loss / rows);
    return;
  }
  out.set_accuracy(score.correct / rows);
  out.set_baseline_accuracy(score.baseline_correct / rows);
  out.set_log_loss(score.loss / rows);
  out.set_baseline_log_loss(score.baseline_loss / rows);
}

void DescribeValue(const table::TableMemory& memory, const table::ValueEffect& value,
                   v1::ValueEffect& out) {
  switch (value.kind) {
    case table::ValueEffect::Kind::kRange:
      out.set_low(value.low);
      out.set_high(value.high);
      break;
    case table::ValueEffect::Kind::kCategory:
    case table::ValueEffect::Kind::kWord:
      out.set_category(value.category);
      break;
    case table::ValueEffect::Kind::kMissingCell:
      out.set_missing(true);
      break;
  }
  out.set_row_share(value.row_share);
  if (!memory.learner().is_number()) {
    out.set_favoured_class(memory.labels().classes().names()[value.favoured_class]);
  }
  out.set_effect(value.effect);
}

}  // namespace

size_t MaxPredictRows(size_t classes) {
  // Of 8 bytes each, which leaves room in gRPC's 4 MiB for the rest of a reply.
  constexpr size_t kMaxProbabilities = 400'000;
  return std::min(kMaxProbabilities / std::max<size_t>(classes, 1), table::kMaxBatchRows);
}

v1::TableScore ScoreOf(const table::Learner& learner, bool is_recent) {
  const table::Scoreboard& board = learner.scoreboard();
  v1::TableScore score;
  DescribeScore(is_recent ? board.Recent() : board.total(), learner.is_number(), score);
  if (const auto auc = is_recent ? board.RecentAuc() : board.Auc()) score.set_auc(*auc);
  return score;
}

void TableModel::Describe(v1::TableMemory& out) const {
  const table::TableMemory& memory = memory_;
  const table::Learner& learner = memory.learner();
  *out.mutable_config() = Schema(/*with_labels=*/false).config;
  out.mutable_config()->set_label_type(static_cast<v1::LabelType>(memory.labels().type()));
  out.set_max_learn_rows(MaxLearnRows(memory.schema(), table::kMaxClasses));
  out.set_rows(memory.labels().rows());
  for (const std::string& name : memory.labels().classes().names()) out.add_classes(name);
  out.set_max_predict_rows(MaxPredictRows(out.classes_size()));
  *out.mutable_score() = ScoreOf(learner, /*is_recent=*/false);
  *out.mutable_recent_score() = ScoreOf(learner, /*is_recent=*/true);
  if (!learner.is_number() && out.rows() > 0) {
    out.set_calibration_error(learner.scoreboard().CalibrationError());
  }
  out.set_remembered_rows(memory.remembered().size());
  out.set_expired_rows(memory.remembered().expired());
  out.set_drifting(learner.is_drifting());
}

void DescribeLearning(const table::TableMemory& memory, const table::LearnOutcome& outcome,
                      v1::LearnTableResponse& out) {
  if (memory.labels().type() != table::LabelType::kNumber) {
    DescribeScore(outcome.as_classes, false, *out.mutable_class_score());
  }
  if (memory.labels().type() != table::LabelType::kClasses) {
    DescribeScore(outcome.as_number, true, *out.mutable_number_score());
  }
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

}  // namespace sdm::server
