#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/continuous/sequence/sequence_memory.h"

namespace sdm {

// The error of a memory's predictions along recordings, which may arrive in pieces.
class Score {
 public:
  // Sums over the rows that were predicted.
  struct Column {
    double count = 0;  // Of the values that were not missing.
    double mean = 0;
    double squared_deviation = 0;
    double squared_error = 0;
    double squared_error_of_last_value = 0;
  };

  // Each row is predicted from the history that ends `steps` rows before it.
  static absl::StatusOr<Score> Start(const SequenceMemory& memory, size_t steps);
  // The greatest `steps`.
  static size_t MaxSteps(const SequenceMemory& memory);

  // `memory` is the one that the score was started with.
  absl::Status Add(const SequenceMemory& memory, std::span<const double> rows,
                   const IsCancelled& cancelled = NeverCancelled);
  // The next rows do not follow the last ones.
  void StartRecording() { tail_.clear(); }

  uint64_t rows() const { return rows_; }
  const std::vector<Column>& columns() const { return columns_; }
  bool Varies(const Column& column) const;
  // `error` over the variance, as a mean over the columns that vary. Empty if none does.
  std::optional<double> Normalized(double Column::*error) const;

  // Carry a score from one call to the next. Load into a score that was started alike.
  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  Score(const SequenceMemory& memory, size_t steps)
      : steps_(steps),
        kept_rows_(memory.cue_rows() + steps - 1),
        columns_(memory.columns().size()) {}

  size_t steps_;
  size_t kept_rows_;  // The most that the next prediction depends on.
  uint64_t rows_ = 0;
  std::vector<Column> columns_;
  std::vector<double> tail_;
};

}  // namespace sdm
