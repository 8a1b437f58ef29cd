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
#include "core/table/types/batch.h"
#include "core/table/types/config.h"
#include "core/table/types/score.h"

namespace sdm::table {

struct LearnOutcome {
  // While the label may be either, it is scored both ways. Of this batch alone.
  Score as_classes;
  Score as_number;
};

struct Predictions {
  // Row by row: a probability for each of the memory's classes, or the one number.
  std::vector<double> values;
  // One for each row.
  std::vector<uint32_t> selected_counts;
  std::vector<float> evidence_rows;        // See Learner::Evidence.
  std::vector<uint32_t> unfamiliar_cells;  // See Encoder::Encode.
};

// A memory that learns to predict one column of a table from the others. Its state depends on the
// rows and their order alone, not on how they were cut into batches.
//
// Const calls may run side by side. Learn must run alone.
class TableMemory {
 public:
  static absl::StatusOr<TableMemory> Create(Config config);

  // Refuses what Learn would refuse. Otherwise gives the most that Learn can add to Bytes(). If
  // that is 0, it stays 0 whatever is learned first.
  absl::StatusOr<size_t> Check(const Batch& batch) const;
  // Predicts, scores and learns each row in turn. A batch that is refused changes nothing.
  absl::StatusOr<LearnOutcome> Learn(const Batch& rows);

  absl::StatusOr<Predictions> Predict(const Batch& rows, ThreadPool& pool,
                                      const IsCancelled& is_cancelled = NeverCancelled) const;
  // FAILED_PRECONDITION if there is nothing to predict from.
  absl::Status CheckHasLearned() const;
  // Up to `count` of the encoder's fields from `first` on, with the most important ahead.
  absl::StatusOr<std::vector<FieldImportance>> Explain(
      ThreadPool& pool, const IsCancelled& is_cancelled = NeverCancelled, size_t first = 0,
      size_t count = SIZE_MAX) const;

  const Config& schema() const { return encoder_.schema(); }
  const Encoder& encoder() const { return encoder_; }
  const Labels& labels() const { return labels_; }
  // The one that answers: for classes, until the label is known to be a number.
  const Learner& learner() const { return for_classes_ ? *for_classes_ : *for_number_; }

  size_t Bytes() const { return Bytes(encoder_.size(), labels_.classes()); }
  // The saved state is what has been learned. The caller keeps the schema.
  void Save(StateWriter& out) const;
  static absl::StatusOr<TableMemory> Load(Config schema, StateReader& in);

 private:
  TableMemory(Encoder encoder, Labels labels);
  size_t Bytes(const EncoderSize& encoder, const Dictionary& classes) const;
  absl::StatusOr<Labels> LabelsAfter(const Batch& batch) const;
  // Keeps the learners that the label's type calls for.
  void FollowLabelType();

  Encoder encoder_;
  Labels labels_;
  // Both learn while the label is undecided, so whichever stays has seen every row.
  std::optional<Learner> for_classes_;
  std::optional<Learner> for_number_;
};

}  // namespace sdm::table
