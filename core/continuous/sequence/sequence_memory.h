#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/continuous/continuous_memory.h"
#include "core/continuous/sequence/column_ranges.h"
#include "core/continuous/sequence/open_recordings.h"
#include "core/continuous/sequence/sequence_config.h"

namespace sdm {

// A stretch of one trajectory.
struct Piece {
  std::span<const double> rows;
  // Pieces of one name follow each other. A piece with no name is a whole recording.
  std::string recording;
  // If set, the rows that the recording must have had so far. 0 starts it anew.
  std::optional<uint64_t> first_row;
  bool ends_recording = false;
  std::optional<TemperatureSchedule> temperature;
};

// A prediction under way.
struct Rollout {
  std::vector<double> history;
  ColumnRanges bounds;
  bool started = false;

  // Carry a rollout from one call to the next.
  void Save(StateWriter& out) const;
  static Rollout Load(StateReader& in, size_t history, size_t columns);
};

// A continuous memory that learns each row of a trajectory at the address made of the rows before
// it. Const calls may run side by side; any other call runs alone.
class SequenceMemory {
 public:
  // `pool` must outlive the memory.
  static absl::StatusOr<SequenceMemory> Create(SequenceConfig config, ThreadPool& pool);
  // The saved state is what has been learned. The caller keeps the config.
  static absl::StatusOr<SequenceMemory> Load(SequenceConfig config, StateReader& in,
                                             ThreadPool& pool);
  // The rest of Load, once the continuous memory that the state begins with has been read.
  static absl::StatusOr<SequenceMemory> LoadAround(ContinuousMemory memory,
                                                   std::vector<std::string> columns,
                                                   StateReader& in);
  void Save(StateWriter& out) const;

  // The RAM that a memory takes once it is full, with no recording open. `config` is resolved.
  static size_t Bytes(const ContinuousConfig& config);
  size_t Bytes() const { return Bytes(config()) + open_.size() * open_.BytesEach(); }
  // The most that learning one piece adds to Bytes().
  size_t GrowthBytes() const { return open_.BytesEach(); }

  // The number of rows in `piece`, if Learn would take it now.
  absl::StatusOr<size_t> Check(const Piece& piece) const;
  // Applies all of the piece or, with an error, none of it. Returns the number of its rows that had
  // a whole history before them.
  absl::StatusOr<size_t> Learn(const Piece& piece);

  // Starts from the last rows of `cue`. Each column will stay within three times the range of what
  // was learned and of those rows.
  absl::StatusOr<Rollout> Start(std::span<const double> cue) const;
  absl::StatusOr<Rollout> StartFromRecording(const std::string& name) const;
  // The next rows. Going on in several calls gives the same rows as one.
  absl::StatusOr<ContinuousRecall> Continue(Rollout& rollout, size_t steps,
                                            const IsCancelled& cancelled = NeverCancelled) const;

  // For each history in `rows`, one starting at each row, the row predicted `steps` after its end.
  // The last `steps` rows are in no history, so each prediction has a true row to go with it.
  absl::StatusOr<std::vector<double>> PredictAlong(std::span<const double> rows, size_t steps,
                                                   const IsCancelled& cancelled) const;

  // As ContinuousMemory::Locations, in the user's units.
  LocationRows Locations(size_t first, size_t count) const;

  const ContinuousMemory& memory() const { return memory_; }
  const ContinuousConfig& config() const { return memory_.config(); }
  size_t locations_used() const { return memory_.locations_used(); }
  const std::vector<std::string>& columns() const { return columns_; }
  SequenceConfig settings() const { return {columns_, history(), config()}; }
  size_t history() const { return memory_.config().address_width / columns_.size(); }
  uint64_t rows() const { return rows_; }
  uint64_t recordings() const { return recordings_; }
  size_t open_recordings() const { return open_.size(); }

 private:
  SequenceMemory(ContinuousMemory memory, std::vector<std::string> columns);

  // The recording that `piece` goes on with, or null if it starts one.
  const Recording* Predecessor(const Piece& piece) const;
  void WidenRanges(std::span<const double> row);
  void LearnWindow(std::span<const double> history, std::span<const double> row);
  Rollout StartAt(std::span<const double> history) const;
  double Step(Rollout& rollout, std::span<double> row) const;

  ContinuousMemory memory_;
  std::vector<std::string> columns_;
  ColumnRanges ranges_;
  OpenRecordings open_;
  uint64_t rows_ = 0;
  uint64_t recordings_ = 0;
};

}  // namespace sdm
