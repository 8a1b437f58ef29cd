#include "core/table/table_memory.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "common/status_macros.h"
#include "core/table/encoding/parsed_batch.h"

namespace sdm::table {

TableMemory::TableMemory(Encoder encoder, Labels labels)
    : encoder_(std::move(encoder)), labels_(std::move(labels)) {
  if (labels_.type() != LabelType::kNumber) for_classes_.emplace(schema(), LabelType::kClasses);
  if (labels_.type() != LabelType::kClasses && schema().rule != RuleKind::kRogers) {
    for_number_.emplace(schema(), LabelType::kNumber);
  }
}

absl::StatusOr<TableMemory> TableMemory::Create(Config config) {
  SDM_RETURN_IF_ERROR(Validate(config));
  Labels labels(config);
  return TableMemory(Encoder(std::move(config)), std::move(labels));
}

absl::StatusOr<size_t> TableMemory::Check(const Batch& batch) const {
  SDM_ASSIGN_OR_RETURN(const LabelledBatch parsed, ParseLabelled(batch, schema(), labels_));
  // A label that turns out to be a number drops its classes, and the larger learner with them.
  const Dictionary& classes = parsed.labels_after.type() == LabelType::kNumber
                                  ? labels_.classes()
                                  : parsed.labels_after.classes();
  const EncoderSize after = encoder_.SizeAfter(parsed.features);
  // Rows that are learned first may turn such words into new names.
  return std::max<size_t>(Bytes(after, classes) - Bytes(), parsed.features.has_undecided_words);
}

size_t TableMemory::ClassesAfter(const Batch& batch) const {
  const absl::StatusOr<LabelledBatch> parsed = ParseLabelled(batch, schema(), labels_);
  return (parsed.ok() ? parsed->labels_after : labels_).classes().size();
}

absl::StatusOr<LearnOutcome> TableMemory::Learn(const Batch& batch) {
  SDM_ASSIGN_OR_RETURN(LabelledBatch parsed, ParseLabelled(batch, schema(), labels_));
  labels_ = std::move(parsed.labels_after);
  if (labels_.type() == LabelType::kNumber) for_classes_.reset();
  if (labels_.type() == LabelType::kClasses) for_number_.reset();

  const ParsedBatch& rows = parsed.features;
  LearnOutcome outcome{.rows = rows.rows, .unlabelled_rows = parsed.unlabelled_rows};
  std::vector<double> address;
  for (size_t row = 0; row < rows.rows; ++row) {
    encoder_.Admit(rows, row);
    encoder_.Encode(rows, row, address);
    const Label& label = parsed.labels[row];
    if (for_classes_)
      outcome.as_classes += for_classes_->Learn(encoder_, address, *label.class_index);
    if (for_number_) outcome.as_number += for_number_->Learn(encoder_, address, *label.number);
    // The two learners' samples are the same, since neither is full before the label is decided.
    static_assert(Labels::kRowsToSettle < RowSample::kCapacity);
    encoder_.Observe(rows, row, [&](size_t field) { return learner().sample().field(field); });
  }
  return outcome;
}

absl::Status TableMemory::CheckHasLearned() const {
  if (labels_.rows() > 0) return absl::OkStatus();
  return absl::FailedPreconditionError("the memory has learned no row yet; let it learn first");
}

absl::StatusOr<Predictions> TableMemory::Predict(const Batch& batch, ThreadPool& pool,
                                                 const IsCancelled& is_cancelled) const {
  constexpr size_t kRowsPerTask = 64 * kBlockRows;
  constexpr size_t kRowsPerPoll = 4 * kBlockRows;
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  SDM_ASSIGN_OR_RETURN(const ParsedBatch rows, ParseFeatures(batch, schema()));
  const Learner& memory = learner();
  Predictions out{.values = std::vector<double>(rows.rows * memory.outputs()),
                  .selected_counts = std::vector<uint32_t>(rows.rows),
                  .evidence_rows = std::vector<float>(rows.rows),
                  .unfamiliar_cells = std::vector<uint32_t>(rows.rows)};
  std::atomic<bool> cancelled = false;
  pool.ParallelFor((rows.rows + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
    Block block;
    Reading reading;
    const size_t end = std::min(rows.rows, (task + 1) * kRowsPerTask);
    for (size_t first = task * kRowsPerTask; first < end && !cancelled; first += kBlockRows) {
      if (first % kRowsPerPoll == 0 && is_cancelled()) cancelled = true;
      const size_t count = std::min(kBlockRows, end - first);
      for (size_t i = 0; i < count; ++i) {
        out.unfamiliar_cells[first + i] = encoder_.Encode(rows, first + i, block.addresses[i]);
      }
      memory.locations().Match(block);
      for (size_t i = 0; i < count; ++i) {
        memory.Read(encoder_, block, i, reading);
        std::ranges::copy(reading.values, &out.values[(first + i) * memory.outputs()]);
        out.selected_counts[first + i] = reading.selection.entries.size();
        out.evidence_rows[first + i] = static_cast<float>(memory.Evidence(reading.selection));
      }
    }
  });
  if (cancelled) return absl::CancelledError("the prediction was cancelled");
  return out;
}

absl::StatusOr<std::vector<FieldImportance>> TableMemory::Explain(ThreadPool& pool,
                                                                  const IsCancelled& is_cancelled,
                                                                  size_t first,
                                                                  size_t count) const {
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  count = std::min(count, encoder_.fields().size() - first);
  return table::Explain(encoder_, learner(), first, count, pool, is_cancelled);
}

size_t TableMemory::Bytes(const EncoderSize& encoder, const Dictionary& classes) const {
  return encoder.bytes + classes.Bytes() +
         (for_classes_ ? for_classes_->Bytes(encoder, classes.size()) : 0) +
         (for_number_ ? for_number_->Bytes(encoder, 0) : 0);
}

void TableMemory::Save(StateWriter& out) const {
  encoder_.Save(out);
  labels_.Save(out);
  if (labels_.rows() == 0) return;
  if (for_classes_) for_classes_->Save(out);
  if (for_number_) for_number_->Save(out);
}

absl::StatusOr<TableMemory> TableMemory::Load(Config schema, StateReader& in) {
  const absl::Status valid = Validate(schema);
  if (!in.Require(valid.ok(), valid.message())) return in.status();
  Encoder encoder = Encoder::Load(std::move(schema), in);
  Labels labels(encoder.schema());
  labels.Load(in);
  if (labels.rows() == 0) {
    in.Require(encoder.fields().empty() && labels.classes().size() == 0, "rows are missing");
  }
  if (!in.ok()) return in.status();
  TableMemory memory(std::move(encoder), std::move(labels));
  for (std::optional<Learner>* learner : {&memory.for_classes_, &memory.for_number_}) {
    if (!*learner || memory.labels_.rows() == 0) continue;
    (*learner)->Load(in, memory.encoder_, memory.labels_.classes().size());
    in.Require((*learner)->scoreboard().rows() == memory.labels_.rows(), "row counts differ");
  }
  if (!in.ok()) return in.status();
  return memory;
}

}  // namespace sdm::table
