#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/base/thread_pool.h"
#include "core/continuous/types/config.h"
#include "core/continuous/types/model.h"

namespace sdm {

class LinearModel;
class PaperModel;

struct ContinuousBatch {
  std::span<const double> addresses;
  std::span<const double> data;
  // Replaces the paper model's schedule before the first row. A batch may hold nothing else.
  std::optional<TemperatureSchedule> temperature;
};

struct ContinuousRecall {
  std::vector<double> data;
  // For each row, the root mean square distance to the nearest learned address.
  std::vector<double> distances;
};

struct LocationRows {
  std::vector<double> addresses;
  std::vector<double> data;
  std::vector<double> counts;  // The rows that each location stands for.
};

// A memory with real addresses and data. Its state depends on the rows and their order alone, not
// on batches, threads or saves. Const calls may run side by side; any other call runs alone.
class ContinuousMemory {
 public:
  // `pool` must outlive the memory.
  static absl::StatusOr<ContinuousMemory> Create(ContinuousConfig config, ThreadPool& pool);
  // The saved state is what has been learned. The caller keeps the config.
  static absl::StatusOr<ContinuousMemory> Load(ContinuousConfig config, StateReader& in,
                                               ThreadPool& pool, uint32_t version = 2);
  void Save(StateWriter& out) const;

  // The RAM that a memory takes once it is full. `config` is resolved.
  static size_t Bytes(const ContinuousConfig& config);
  size_t Bytes() const { return Bytes(config_); }
  // Keeps one call to a few seconds of work, and its answer to a few megabytes.
  static size_t MaxBatchRows(const ContinuousConfig& config);
  size_t max_batch_rows() const { return max_batch_rows_; }

  // The number of rows in `batch`, if Write would take it. That does not depend on other writes.
  absl::StatusOr<size_t> Check(const ContinuousBatch& batch) const;
  // Applies all of the batch or, with an error, none of it. Adds the rows that had a wild value to
  // `wild`, if that is given.
  absl::Status Write(const ContinuousBatch& batch, std::vector<size_t>* wild = nullptr);
  absl::StatusOr<ContinuousRecall> Read(std::span<const double> addresses,
                                        const IsCancelled& cancelled = NeverCancelled) const;

  // Those of the locations from `first` to `first + count` that are in use.
  LocationRows Locations(size_t first, size_t count) const;

  const ContinuousConfig& config() const { return config_; }
  uint64_t rows_written() const { return rows_written_; }
  size_t locations_used() const { return model_->size(); }
  // The rows that the linear model has set aside for a wild value.
  uint64_t wild_rows() const;
  // Of the paper model.
  std::optional<double> temperature() const;

 private:
  friend class SequenceMemory;

  ContinuousMemory(const ContinuousConfig& config, ThreadPool& pool);

  absl::Status CheckRowCount(absl::string_view field, size_t rows) const;
  absl::Status CheckTemperature(const std::optional<TemperatureSchedule>& temperature) const;
  absl::Status CheckNotEmpty() const;
  // Whether a column of a sequence has been below 0 in wild values at most.
  bool IsUsuallyNonnegative(size_t column) const;
  void WriteRow(std::span<const double> address, std::span<const double> data);
  // Calls task(first, count) over the pool for runs that make up `rows`, unless it is cancelled.
  absl::Status ForEachRun(size_t rows, const IsCancelled& cancelled,
                          absl::FunctionRef<void(size_t, size_t)> task) const;

  ContinuousConfig config_;
  ThreadPool* pool_;
  std::unique_ptr<ContinuousModel> model_;
  // One of these is model_, and the other is null.
  PaperModel* paper_ = nullptr;
  LinearModel* linear_ = nullptr;
  size_t max_batch_rows_;
  uint64_t rows_written_ = 0;
};

}  // namespace sdm
