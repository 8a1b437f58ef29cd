#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/continuous/continuous_memory.h"
#include "core/continuous/sequence/column_ranges.h"
#include "core/continuous/sequence/open_recordings.h"
#include "core/continuous/sequence/recent_rows.h"
#include "core/continuous/sequence/rollout.h"
#include "core/continuous/sequence/sequence_config.h"

namespace sdm {

// A stretch of one trajectory.
struct Piece {
  std::span<const double> rows;  // NaN stands for a missing value.
  // Pieces of one name follow each other. A piece with no name is a whole recording.
  std::string recording;
  // If set, the rows that the recording must have had so far. 0 starts it anew.
  std::optional<uint64_t> first_row;
  bool ends_recording = false;
  std::optional<TemperatureSchedule> temperature;
};

struct Forecast {
  std::vector<double> rows;
  std::vector<double> distances;  // As a ContinuousRecall's.
  // The ends of each value's interval, if one was asked for.
  std::vector<double> lows;
  std::vector<double> highs;
};

// A continuous memory that learns each row of a trajectory at the address made of the rows before
// it. Unless its history was given, each column's forecast is shared between the locations and
// regressions on its own past, as trials on the recent rows decide. The cue can overrule the
// trials:
//
// - A stretch of a learned recording, or one very near it, is continued by the locations, unless it
//   has few columns and is long enough to show a season.
// - One that is much farther from the locations than usual is continued by the regressions, unless
//   the locations were clearly better in the trials.
// - Another take of a movement with 8 columns or more is continued by the regressions at first, and
//   then by both alike.
// - A cue with a scale of its own gets the regressions and intervals scaled to the size of its
//   steps. One that is shorter than a season gets candidates that need none.
// - In a memory of several recordings, a cue with 32 rows and half as many as the longest gets
//   regressions chosen for it alone. That is how series of any scale and season share a memory.
//
// Const calls may run side by side; any other call runs alone.
class SequenceMemory {
 public:
  // `pool` must outlive the memory.
  static absl::StatusOr<SequenceMemory> Create(SequenceConfig config, ThreadPool& pool);
  // The saved state is what has been learned. The caller keeps the config.
  static absl::StatusOr<SequenceMemory> Load(SequenceConfig config, StateReader& in,
                                             ThreadPool& pool);
  // Version 1 began with the continuous memory. This reads the rest.
  static absl::StatusOr<SequenceMemory> LoadVersion1(ContinuousMemory memory,
                                                     std::vector<std::string> columns,
                                                     StateReader& in);
  void Save(StateWriter& out) const;

  // The RAM that a new memory takes, with room for all its locations. `config` is resolved.
  static size_t Bytes(const ContinuousConfig& config);
  size_t Bytes() const;
  // The most that learning a piece of so many rows adds to Bytes().
  size_t GrowthBytes(size_t rows) const;

  // The number of rows in `piece`, if Learn would take it now.
  absl::StatusOr<size_t> Check(const Piece& piece) const;
  // Applies all of the piece or, with an error, none of it. Returns the number of its rows that
  // were written, which takes a value and a whole history.
  absl::StatusOr<size_t> Learn(const Piece& piece);

  // Starts from the last rows of `cue`. Each column will stay within three times the range of what
  // was learned and of those rows.
  absl::StatusOr<Rollout> Start(std::span<const double> cue) const;
  absl::StatusOr<Rollout> StartFromRecording(const std::string& name) const;
  // The next rows, with bounds that should hold `interval` percent of the true values unless that
  // is 0. Going on in several calls gives the same rows as one.
  absl::StatusOr<Forecast> Continue(Rollout& rollout, size_t steps, double interval = 0,
                                    const IsCancelled& cancelled = NeverCancelled) const;

  // Prepares `rows` from the row `first` on for PredictAlong: a missing value becomes the one
  // before it, and no angle jumps by a turn.
  void FillForward(std::span<double> rows, size_t first) const;
  // For the first `first_origin` of `rows` as a cue, and then for one more each time, the row
  // predicted `steps` later, as long as that is among `rows`. Angles are not wrapped.
  absl::StatusOr<std::vector<double>> PredictAlong(std::span<const double> rows,
                                                   size_t first_origin, size_t steps,
                                                   const IsCancelled& cancelled) const;

  // As ContinuousMemory::Locations, in the user's units.
  LocationRows Locations(size_t first, size_t count) const;

  const ContinuousMemory& memory() const { return memory_; }
  const ContinuousConfig& config() const { return memory_.config(); }
  size_t locations_used() const { return memory_.locations_used(); }
  const std::vector<std::string>& columns() const { return columns_; }
  size_t history() const { return memory_.config().address_width / columns_.size(); }
  size_t cue_rows() const { return cue_rows_; }
  bool chooses_history() const { return recent_.limits().max_history > 0; }
  const Choices& choices() const { return recent_.choices(); }
  double period(size_t column) const { return periods_[column]; }
  uint64_t rows() const { return rows_; }
  uint64_t recordings() const { return recordings_; }
  size_t open_recordings() const { return open_.size(); }

 private:
  // `config` is resolved.
  SequenceMemory(ContinuousMemory memory, SequenceConfig config);
  static absl::Status CheckRecordingName(const std::string& name);

  size_t width() const { return columns_.size(); }
  double Centre(size_t column) const;
  bool HasBeenNegative(size_t column) const;
  void LoadRecordings(StateReader& in, uint32_t version);

  // The recording that `piece` goes on with, or null if it starts one.
  const Recording* Predecessor(const Piece& piece) const;
  // Returns whether the row was written.
  bool LearnRow(std::span<const double> given, Recording& recording);
  void TryLocations(const Recording& recording);
  void WidenRanges(std::span<const double> row);
  void LearnWindow(std::span<const double> history, std::span<const double> row);

  LocationRun RunFrom(std::span<const double> history) const;
  double Step(LocationRun& run, std::span<double> row) const;
  // The last history of a cue, which is given column by column, with its gaps filled.
  std::vector<double> LastWindow(std::span<const Series> cue) const;
  Method MethodFor(size_t column, Series cue, double distance, bool cue_suffices) const;

  ContinuousMemory memory_;
  size_t cue_rows_;
  std::vector<std::string> columns_;
  std::vector<double> periods_;
  std::vector<uint8_t> is_signed_;  // Whether each angle has been given as a negative number.
  ColumnRanges ranges_;
  OpenRecordings open_;
  RecentRows recent_;
  uint64_t rows_ = 0;
  uint64_t recordings_ = 0;
};

}  // namespace sdm
