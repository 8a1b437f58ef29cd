#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/base/state_io.h"
#include "core/base/thread_pool.h"
#include "core/table/encoding/encoder.h"
#include "core/table/encoding/labels.h"
#include "core/table/explain.h"
#include "core/table/learning/learner.h"
#include "core/table/remembered_rows.h"
#include "core/table/types/batch.h"
#include "core/table/types/config.h"
#include "core/table/types/score.h"

namespace sdm::table {

struct LearnOutcome {
  // While the label may be either, it is scored both ways. Of this batch alone.
  Score as_classes;
  Score as_number;
  // Of labels by key: the rows whose key was not remembered.
  std::vector<uint32_t> unknown_keys;
};

struct Predictions {
  // Row by row: a probability for each of the memory's classes, or the one number.
  std::vector<double> values;
  // One for each row.
  std::vector<double> margins;  // See Blend::MarginAt. Empty if there are none.
  std::vector<uint32_t> selected_counts;
  std::vector<float> evidence_rows;        // See Learner::Evidence.
  std::vector<uint32_t> unfamiliar_cells;  // See Encoder::Encode.
};

// A memory that learns to predict one column of a table from the others. Its state depends on the
// rows and their order alone, not on how they were cut into batches.
//
// Const calls may run side by side. Learn and Remember must run alone.
class TableMemory {
 public:
  static absl::StatusOr<TableMemory> Create(Config config);

  // Refuses what Learn would refuse. Otherwise gives the most that Learn can add to Bytes(). If
  // that is 0, it stays 0 whatever `rows_ahead` rows are learned first.
  absl::StatusOr<size_t> Check(const Batch& batch, size_t rows_ahead = 0) const;
  // Predicts, scores and learns each row in turn. Given keys in place of columns, it scores what
  // was predicted under each, and learns that row. A batch that is refused changes nothing.
  absl::StatusOr<LearnOutcome> Learn(const Batch& rows);

  // The same for Remember.
  absl::StatusOr<size_t> CheckRemember(const Batch& batch) const;
  // Predicts rows and keeps them, with what was predicted, until Learn gets their keys and labels.
  // Returns the rows that took the place of one with the same key.
  absl::StatusOr<std::vector<uint32_t>> Remember(const Batch& rows);

  // A row with a key gets the values that are remembered under it, if it is the last with that key.
  absl::StatusOr<Predictions> Predict(const Batch& rows, ThreadPool& pool,
                                      const IsCancelled& is_cancelled = NeverCancelled) const;
  // FAILED_PRECONDITION if there is nothing to predict from.
  absl::Status CheckHasLearned() const;
  // Up to `count` of the fields and texts from `first` on, with the most important ahead.
  absl::StatusOr<std::vector<FieldImportance>> Explain(
      ThreadPool& pool, const IsCancelled& is_cancelled = NeverCancelled, size_t first = 0,
      size_t count = SIZE_MAX) const;

  const Config& schema() const { return encoder_.schema(); }
  const Encoder& encoder() const { return encoder_; }
  const Labels& labels() const { return labels_; }
  const RememberedRows& remembered() const { return remembered_; }
  // The one that answers: for classes, until the label is known to be a number.
  const Learner& learner() const { return for_classes_ ? *for_classes_ : *for_number_; }

  size_t Bytes() const { return Bytes(encoder_.size(), labels_.classes(), {}); }
  // The saved state is what has been learned. The caller keeps the schema.
  void Save(StateWriter& out) const;
  static absl::StatusOr<TableMemory> Load(Config schema, StateReader& in, uint32_t version);

 private:
  TableMemory(Encoder encoder, Labels labels);
  size_t Bytes(const EncoderSize& encoder, const Dictionary& classes, Growth growth) const;
  absl::StatusOr<Labels> LabelsAfter(const Batch& batch) const;
  // Keeps the learners that the label's type calls for.
  void FollowLabelType();
  // Calls `take` with each row's index, reading and number of unfamiliar cells.
  using TakeReading = absl::FunctionRef<void(size_t, const Reading&, uint32_t)>;
  void ReadRows(const Batch& rows, size_t begin, size_t end, TakeReading take) const;
  void Amend(const Config& schema);
  // `remembered` is null unless the row was.
  void LearnRow(const Batch& rows, size_t row, const Label& label, const RememberedRow* remembered,
                LearnOutcome& outcome);

  Encoder encoder_;
  Labels labels_;
  // Both learn while the label is undecided, so whichever stays has seen every row.
  std::optional<Learner> for_classes_;
  std::optional<Learner> for_number_;
  RememberedRows remembered_;
  Row row_;  // Scratch of Learn.
};

}  // namespace sdm::table
