#include "core/table/table_memory.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "common/status_macros.h"
#include "core/table/types/checks.h"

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

absl::StatusOr<Labels> TableMemory::LabelsAfter(const Batch& batch) const {
  Labels labels = labels_;
  if (batch.schema != nullptr) {
    SDM_RETURN_IF_ERROR(CheckAmendment(schema(), *batch.schema));
    labels.Amend(*batch.schema);
  }
  SDM_RETURN_IF_ERROR(Validate(batch, batch.schema != nullptr ? *batch.schema : schema()));
  for (size_t row = 0; row < batch.rows; ++row) {
    const absl::Status status =
        labels.Add(batch.labels.name(row), batch.labels.number(row)).status();
    if (!status.ok()) return Invalid("a label %s", status.message());
  }
  return labels;
}

absl::StatusOr<size_t> TableMemory::Check(const Batch& batch) const {
  SDM_ASSIGN_OR_RETURN(const Labels labels, LabelsAfter(batch));
  // A label that turns out to be a number drops its classes, and the larger learner with them.
  const bool is_number = labels.type() == LabelType::kNumber;
  const EncoderSize after = encoder_.SizeAfter(batch);
  const size_t rebuilt =
      is_number && !for_number_ ? Learner(schema(), LabelType::kNumber).Bytes(after, 0) : 0;
  return Bytes(after, (is_number ? labels_ : labels).classes()) - Bytes() + rebuilt;
}

void TableMemory::FollowLabelType() {
  if (labels_.type() == LabelType::kClasses) for_number_.reset();
  if (labels_.type() != LabelType::kNumber || !for_classes_) return;
  if (!for_number_) {
    // All that is left of the earlier rows is the sample. A label that hardly varied would teach
    // that errors are 0, and so make the next ones outliers. One such row is enough.
    for_number_.emplace(schema(), LabelType::kNumber);
    const RowSample& sample = for_classes_->sample();
    const Scoreboard& scoreboard = for_classes_->scoreboard();
    const auto commonest = scoreboard.rows() > 0 ? std::ranges::max(scoreboard.class_rows()) : 0;
    std::vector<double> address;
    const size_t rows = 10 * commonest < 9 * scoreboard.rows() ? sample.size() : 1;
    for (size_t row = 0; row < std::min(rows, sample.size()); ++row) {
      sample.GetAddress(row, address);
      address.resize(encoder_.fields().size(), kMissing);
      const auto former = static_cast<size_t>(sample.label(row));
      for_number_->Learn(encoder_, address, labels_.former_classes()[former]);
    }
  }
  for_classes_.reset();
}

absl::StatusOr<LearnOutcome> TableMemory::Learn(const Batch& rows) {
  SDM_RETURN_IF_ERROR(LabelsAfter(rows).status());
  if (rows.schema != nullptr) {
    encoder_.Amend(*rows.schema);
    labels_.Amend(*rows.schema);
    FollowLabelType();
  }
  LearnOutcome outcome;
  std::vector<double> address;
  for (size_t row = 0; row < rows.rows; ++row) {
    const Label label = *labels_.Add(rows.labels.name(row), rows.labels.number(row));
    FollowLabelType();
    encoder_.Admit(rows, row);
    encoder_.Encode(rows, row, address);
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

absl::StatusOr<Predictions> TableMemory::Predict(const Batch& rows, ThreadPool& pool,
                                                 const IsCancelled& is_cancelled) const {
  constexpr size_t kRowsPerTask = 64 * kBlockRows;
  constexpr size_t kRowsPerPoll = 4 * kBlockRows;
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  SDM_RETURN_IF_ERROR(Validate(rows, schema()));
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
    // A number that was classes at first has been learned from a sample of their rows.
    const uint64_t rows = (*learner)->scoreboard().rows();
    in.Require(rows == memory.labels_.rows() ||
                   (rows > 0 && rows < memory.labels_.rows() && !memory.for_classes_),
               "row counts differ");
  }
  if (!in.ok()) return in.status();
  return memory;
}

}  // namespace sdm::table
