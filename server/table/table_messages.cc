#include "server/table/table_messages.h"

#include <algorithm>

#include "common/missing_words.h"
#include "core/table/types/checks.h"

namespace sdm::server {
namespace {

using table::Invalid;

// These enums list the same values in the same order on both sides.
static_assert(static_cast<int>(table::ColumnType::kIgnored) == v1::ColumnType_MAX);
static_assert(static_cast<int>(table::LabelType::kNumber) == v1::LabelType_MAX);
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

void DescribeConfig(const table::TableMemory& memory, v1::TableConfig& out) {
  out = ToMessage(memory.schema());
  out.set_label_type(static_cast<v1::LabelType>(memory.labels().type()));
  for (const table::Field& field : memory.encoder().fields()) {
    for (const absl::string_view word : kWordsForMissing) {
      if (!field.names.Find(word)) continue;
      out.mutable_columns(field.column)->add_categories_like_missing(std::string(word));
    }
  }
}

void DescribeValue(const table::TableMemory& memory, const table::ValueEffect& value,
                   v1::ValueEffect& out) {
  switch (value.kind) {
    case table::ValueEffect::Kind::kRange:
      out.set_low(value.low);
      out.set_high(value.high);
      break;
    case table::ValueEffect::Kind::kCategory:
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

v1::TableConfig ToMessage(const table::Config& schema) {
  v1::TableConfig out;
  out.set_label(schema.label);
  out.set_label_type(static_cast<v1::LabelType>(schema.label_type));
  for (const table::ColumnSpec& column : schema.columns) {
    v1::ColumnSpec& spec = *out.add_columns();
    spec.set_name(column.name);
    spec.set_type(static_cast<v1::ColumnType>(column.type));
    spec.set_period(column.period);
    spec.set_unit(column.unit);
  }
  out.set_rule(schema.rule == table::RuleKind::kRogers ? v1::TABLE_RULE_ROGERS
                                                       : v1::TABLE_RULE_GRADIENT);
  out.set_locations(schema.locations);
  out.set_evolve(schema.evolve);
  out.set_match_case(schema.match_case);
  out.set_seed(schema.seed);
  out.set_decimal_comma(schema.decimal_comma);
  out.set_label_unit(schema.label_unit);
  return out;
}

absl::StatusOr<table::Config> ToConfig(const v1::TableConfig& config) {
  if (!v1::LabelType_IsValid(config.label_type())) {
    return Invalid("label_type %d is unknown", static_cast<int>(config.label_type()));
  }
  if (!v1::TableRule_IsValid(config.rule())) {
    return Invalid("rule %d is unknown", static_cast<int>(config.rule()));
  }
  table::Config out{
      .label = config.label(),
      .label_type = static_cast<table::LabelType>(config.label_type()),
      .rule = config.rule() == v1::TABLE_RULE_ROGERS ? table::RuleKind::kRogers
                                                     : table::RuleKind::kGradient,
      .locations = config.has_locations() ? config.locations() : table::kDefaultLocations,
      .evolve = !config.has_evolve() || config.evolve(),
      .match_case = config.match_case(),
      .seed = config.seed(),
      .decimal_comma = config.decimal_comma(),
      .label_unit = config.label_unit()};
  for (const v1::ColumnSpec& column : config.columns()) {
    if (!v1::ColumnType_IsValid(column.type())) {
      return Invalid("type %d of column %s is unknown", static_cast<int>(column.type()),
                     table::Quoted(column.name()));
    }
    out.columns.push_back({column.name(), static_cast<table::ColumnType>(column.type()),
                           column.period(), column.unit()});
  }
  return out;
}

absl::StatusOr<table::Batch> ToBatch(
    const google::protobuf::RepeatedPtrField<v1::TableColumn>& columns) {
  if (static_cast<size_t>(columns.size()) > table::kMaxColumns + 1) {
    return Invalid("the batch has %d columns; the limit is %d and the label", columns.size(),
                   table::kMaxColumns);
  }
  table::Batch batch;
  for (const v1::TableColumn& column : columns) {
    batch.push_back(
        {.name = column.name(),
         .numbers = {column.numbers().data(), static_cast<size_t>(column.numbers_size())},
         .texts = {column.texts().begin(), column.texts().end()}});
  }
  return batch;
}

void DescribeTable(const table::TableMemory& memory, v1::TableMemory& out) {
  const table::Learner& learner = memory.learner();
  DescribeConfig(memory, *out.mutable_config());
  out.set_rows(memory.labels().rows());
  for (const std::string& name : memory.labels().classes().names()) out.add_classes(name);
  DescribeScore(learner.scoreboard().total(), learner.is_number(), *out.mutable_score());
  if (!learner.is_number() && out.rows() > 0) {
    out.set_calibration_error(learner.scoreboard().CalibrationError());
  }
  out.set_rows_sorted_by_label(learner.rows_are_sorted());
}

void DescribeLearning(const table::TableMemory& memory, const table::LearnOutcome& outcome,
                      v1::LearnTableResponse& out) {
  out.set_rows(outcome.rows);
  out.set_unlabelled_rows(outcome.unlabelled_rows);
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
