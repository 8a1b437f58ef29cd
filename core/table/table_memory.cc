#include "core/table/table_memory.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/container/flat_hash_set.h"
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
  absl::flat_hash_set<absl::string_view> keys;
  for (size_t row = 0; row < batch.rows; ++row) {
    if (!batch.keys.empty() &&
        (remembered_.Find(batch.keys[row]) == nullptr || !keys.insert(batch.keys[row]).second)) {
      continue;
    }
    const absl::Status status =
        labels.Add(batch.labels.name(row), batch.labels.number(row)).status();
    if (!status.ok()) return Invalid("a label %s", status.message());
  }
  return labels;
}

absl::StatusOr<size_t> TableMemory::Check(const Batch& batch, size_t rows_ahead) const {
  SDM_ASSIGN_OR_RETURN(const Labels labels, LabelsAfter(batch));
  // A label that turns out to be a number drops its classes, and the larger learner with them.
  const bool is_number = labels.type() == LabelType::kNumber;
  const EncoderSize now = encoder_.size();
  EncoderSize after = now;
  Growth growth{.rows = batch.rows + rows_ahead};
  if (batch.keys.empty() && batch.rows > 0) {
    after = encoder_.SizeAfter(batch);
    growth.word_bytes = encoder_.WordBytes(batch);
  }
  for (const absl::string_view key : batch.keys) {
    const RememberedRow* row = remembered_.Find(key);
    if (row == nullptr && rows_ahead > 0)
      return absl::AbortedError("the key may be among the rows ahead");
    if (row == nullptr) continue;
    const Batch cells = row->AsBatch(schema());
    const EncoderSize one = encoder_.SizeAfter(cells);
    for (size_t EncoderSize::*part : {&EncoderSize::fields, &EncoderSize::category_fields,
                                      &EncoderSize::locations, &EncoderSize::bytes}) {
      after.*part += one.*part - now.*part;
    }
    growth.word_bytes += encoder_.WordBytes(cells);
  }
  size_t rebuilt = 0;
  if (is_number && !for_number_) {
    const Growth relearned{growth.rows + RowSample::kLeastCapacity,
                           growth.word_bytes + for_classes_->sample().word_bytes()};
    rebuilt = Learner(schema(), LabelType::kNumber).Bytes(after, 0, relearned);
  }
  return Bytes(after, (is_number ? labels_ : labels).classes(), growth) - Bytes() + rebuilt;
}

void TableMemory::FollowLabelType() {
  if (labels_.type() == LabelType::kClasses) for_number_.reset();
  if (labels_.type() != LabelType::kNumber || !for_classes_) return;
  if (!for_number_) {
    // All that is left of the earlier rows is the sample.
    for_number_.emplace(schema(), LabelType::kNumber);
    const RowSample& sample = for_classes_->sample();
    constexpr size_t kRows = RowSample::kLeastCapacity;
    Row sampled;
    for (size_t row = 0; row < sample.size(); row += (sample.size() + kRows - 1) / kRows) {
      sample.GetAddress(row, sampled.address);
      sampled.address.resize(encoder_.fields().size(), kMissing);
      sampled.words = sample.words(row);
      const auto former = static_cast<size_t>(sample.label(row));
      for_number_->Learn(encoder_, sampled, labels_.former_classes()[former]);
    }
  }
  for_classes_.reset();
}

void TableMemory::Amend(const Config& schema) {
  encoder_.Amend(schema);
  labels_.Amend(schema);
  FollowLabelType();
  if (for_classes_) for_classes_->SetLabelDelay(schema.label_delay);
  if (for_number_) for_number_->SetLabelDelay(schema.label_delay);
}

absl::StatusOr<LearnOutcome> TableMemory::Learn(const Batch& rows) {
  SDM_RETURN_IF_ERROR(LabelsAfter(rows).status());
  if (rows.schema != nullptr) Amend(*rows.schema);
  LearnOutcome outcome;
  for (size_t row = 0; row < rows.rows; ++row) {
    const auto label = [&] { return *labels_.Add(rows.labels.name(row), rows.labels.number(row)); };
    if (rows.keys.empty()) {
      LearnRow(rows, row, label(), nullptr, outcome);
    } else if (const std::optional<RememberedRow> remembered = remembered_.Take(rows.keys[row])) {
      LearnRow(remembered->AsBatch(schema()), 0, label(), &*remembered, outcome);
    } else {
      outcome.unknown_keys.push_back(row);
    }
  }
  return outcome;
}

void TableMemory::LearnRow(const Batch& rows, size_t row, const Label& label,
                           const RememberedRow* remembered, LearnOutcome& outcome) {
  FollowLabelType();
  encoder_.Admit(rows, row);
  encoder_.Encode(rows, row, row_);
  const auto learn = [&](Learner& learner, double value) {
    return remembered != nullptr && remembered->is_number == learner.is_number()
               ? learner.Learn(encoder_, row_, value, remembered->served)
               : learner.Learn(encoder_, row_, value);
  };
  if (for_classes_) outcome.as_classes += learn(*for_classes_, *label.class_index);
  if (for_number_) outcome.as_number += learn(*for_number_, *label.number);
  encoder_.Observe(rows, row, [&](size_t field) { return learner().sample().field(field); });
}

absl::StatusOr<size_t> TableMemory::CheckRemember(const Batch& batch) const {
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  SDM_RETURN_IF_ERROR(Validate(batch, schema()));
  if (batch.keys.size() != batch.rows || batch.columns.empty()) {
    return Invalid("rows to remember need their keys and their columns");
  }
  size_t bytes = 0;
  for (size_t row = 0; row < batch.rows; ++row) {
    bytes += RememberedRows::Bytes(RememberedRow::From(batch.keys[row], batch, row),
                                   learner().outputs());
  }
  return bytes;
}

absl::StatusOr<std::vector<uint32_t>> TableMemory::Remember(const Batch& rows) {
  SDM_RETURN_IF_ERROR(CheckRemember(rows).status());
  std::vector<uint32_t> repeated;
  ReadRows(rows, 0, rows.rows, [&](size_t row, const Reading& reading, uint32_t /*unfamiliar*/) {
    RememberedRow remembered = RememberedRow::From(rows.keys[row], rows, row);
    remembered.is_number = learner().is_number();
    remembered.served = reading;
    if (remembered_.Add(std::move(remembered))) repeated.push_back(row);
  });
  return repeated;
}

void TableMemory::ReadRows(const Batch& rows, size_t begin, size_t end, TakeReading take) const {
  Block block;
  Reading reading;
  std::array<Row, kBlockRows> encoded;
  std::array<uint32_t, kBlockRows> unfamiliar;
  for (size_t first = begin; first < end; first += kBlockRows) {
    const size_t count = std::min(kBlockRows, end - first);
    for (size_t i = 0; i < count; ++i) {
      unfamiliar[i] = encoder_.Encode(rows, first + i, encoded[i]);
      block.addresses[i].swap(encoded[i].address);
    }
    learner().locations().Match(block);
    for (size_t i = 0; i < count; ++i) {
      learner().Read(encoder_, block, i, encoded[i].words, reading);
      take(first + i, reading, unfamiliar[i]);
    }
  }
}

absl::Status TableMemory::CheckHasLearned() const {
  if (labels_.rows() > 0) return absl::OkStatus();
  return absl::FailedPreconditionError("the memory has learned no row yet; let it learn first");
}

absl::StatusOr<Predictions> TableMemory::Predict(const Batch& rows, ThreadPool& pool,
                                                 const IsCancelled& is_cancelled) const {
  constexpr size_t kRowsPerTask = 8 * kBlockRows;
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  SDM_RETURN_IF_ERROR(Validate(rows, schema()));
  if (rows.columns.empty()) return Invalid("rows to predict need their columns");
  const Learner& memory = learner();
  Predictions out{.values = std::vector<double>(rows.rows * memory.outputs()),
                  .selected_counts = std::vector<uint32_t>(rows.rows),
                  .evidence_rows = std::vector<float>(rows.rows),
                  .unfamiliar_cells = std::vector<uint32_t>(rows.rows)};
  out.margins.resize(memory.MarginAt(0) ? rows.rows : 0);
  std::atomic<bool> cancelled = false;
  pool.ParallelFor((rows.rows + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
    if (cancelled || is_cancelled()) {
      cancelled = true;
      return;
    }
    const auto take = [&](size_t row, const Reading& reading, uint32_t unfamiliar) {
      std::ranges::copy(reading.values, &out.values[row * memory.outputs()]);
      out.selected_counts[row] =
          reading.selection.entries.size() + reading.of_words.selected.size();
      out.evidence_rows[row] = static_cast<float>(memory.Evidence(reading.selection));
      out.unfamiliar_cells[row] = unfamiliar;
      if (!out.margins.empty()) out.margins[row] = *memory.MarginAt(reading.spread);
    };
    ReadRows(rows, task * kRowsPerTask, std::min(rows.rows, (task + 1) * kRowsPerTask), take);
  });
  if (cancelled) return absl::CancelledError("the prediction was cancelled");
  absl::flat_hash_set<absl::string_view> keys;
  for (size_t row = rows.keys.size(); row-- > 0;) {
    const RememberedRow* kept = remembered_.Find(rows.keys[row]);
    if (!keys.insert(rows.keys[row]).second || kept == nullptr) continue;
    if (kept->is_number != memory.is_number()) continue;
    const auto values = std::span(out.values).subspan(row * memory.outputs(), memory.outputs());
    std::fill(std::ranges::copy(kept->served.values, values.begin()).out, values.end(), 0);
  }
  return out;
}

absl::StatusOr<std::vector<FieldImportance>> TableMemory::Explain(ThreadPool& pool,
                                                                  const IsCancelled& is_cancelled,
                                                                  size_t first,
                                                                  size_t count) const {
  SDM_RETURN_IF_ERROR(CheckHasLearned());
  count = std::min(count, ExplainedCount(encoder_) - first);
  return table::Explain(encoder_, learner(), first, count, pool, is_cancelled);
}

size_t TableMemory::Bytes(const EncoderSize& encoder, const Dictionary& classes,
                          Growth growth) const {
  return encoder.bytes + classes.Bytes() + remembered_.Bytes() +
         (for_classes_ ? for_classes_->Bytes(encoder, classes.size(), growth) : 0) +
         (for_number_ ? for_number_->Bytes(encoder, 0, growth) : 0);
}

void TableMemory::Save(StateWriter& out) const {
  encoder_.Save(out);
  labels_.Save(out);
  if (labels_.rows() == 0) return;
  if (for_classes_) for_classes_->Save(out);
  if (for_number_) for_number_->Save(out);
  remembered_.Save(out);
}

absl::StatusOr<TableMemory> TableMemory::Load(Config schema, StateReader& in, uint32_t version) {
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
    (*learner)->Load(in, version, memory.encoder_, memory.labels_.classes().size());
    // A number that was classes at first has been learned from a sample of their rows.
    const uint64_t rows = (*learner)->scoreboard().rows();
    in.Require(rows == memory.labels_.rows() ||
                   (rows > 0 && rows < memory.labels_.rows() && !memory.for_classes_),
               "row counts differ");
  }
  if (version > 1 && memory.labels_.rows() > 0) {
    // Rows may have been remembered while a number was still taken for classes.
    memory.remembered_.Load(in, memory.schema().columns.size(),
                            memory.for_classes_ ? memory.labels_.classes().size() : kMaxClasses);
  }
  if (!in.ok()) return in.status();
  return memory;
}

}  // namespace sdm::table
