#include "core/continuous/sequence/sequence_memory.h"

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/continuous/paper_model.h"
#include "core/continuous/types/real_rows.h"

// The linear model scales its own columns. The paper model expects values in [-1, 1], so it gets
// them here, by the ranges seen so far.
namespace sdm {
namespace {

absl::Status CheckRecordingName(const std::string& name) {
  if (name.size() <= OpenRecordings::kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat("recording has %d bytes; it may have %d",
                                                    name.size(), OpenRecordings::kMaxNameBytes));
}

}  // namespace

void Rollout::Save(StateWriter& out) const {
  out.PutArray<double>(history);
  bounds.Save(out);
}

Rollout Rollout::Load(StateReader& in, size_t history, size_t columns) {
  Rollout rollout{std::vector<double>(history * columns), ColumnRanges(columns), true};
  LoadReals(in, rollout.history);
  rollout.bounds.Load(in);
  return rollout;
}

SequenceMemory::SequenceMemory(ContinuousMemory memory, std::vector<std::string> columns)
    : memory_(std::move(memory)),
      columns_(std::move(columns)),
      ranges_(columns_.size()),
      open_(history(), columns_.size()) {}

absl::StatusOr<SequenceMemory> SequenceMemory::Create(SequenceConfig config, ThreadPool& pool) {
  SDM_RETURN_IF_ERROR(config.Resolve());
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Create(config.memory, pool));
  return SequenceMemory(std::move(memory), std::move(config.columns));
}

absl::StatusOr<SequenceMemory> SequenceMemory::Load(SequenceConfig config, StateReader& in,
                                                    ThreadPool& pool) {
  const absl::Status valid = config.Resolve();
  if (!in.Require(valid.ok(), valid.message())) return in.status();
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Load(config.memory, in, pool));
  return LoadAround(std::move(memory), std::move(config.columns), in);
}

absl::StatusOr<SequenceMemory> SequenceMemory::LoadAround(ContinuousMemory memory,
                                                          std::vector<std::string> columns,
                                                          StateReader& in) {
  SequenceMemory sequence(std::move(memory), std::move(columns));
  sequence.rows_ = in.Get<uint64_t>();
  sequence.recordings_ = in.Get<uint64_t>();
  sequence.ranges_.Load(in);
  sequence.open_.Load(in);
  if (!in.ok()) return in.status();
  return sequence;
}

void SequenceMemory::Save(StateWriter& out) const {
  memory_.Save(out);
  out.Put<uint64_t>(rows_);
  out.Put<uint64_t>(recordings_);
  ranges_.Save(out);
  open_.Save(out);
}

size_t SequenceMemory::Bytes(const ContinuousConfig& config) {
  return ContinuousMemory::Bytes(config) + config.data_width * 2 * SequenceConfig::kMaxNameBytes;
}

const Recording* SequenceMemory::Predecessor(const Piece& piece) const {
  return piece.recording.empty() || piece.first_row == 0 ? nullptr : open_.Find(piece.recording);
}

absl::StatusOr<size_t> SequenceMemory::Check(const Piece& piece) const {
  SDM_RETURN_IF_ERROR(memory_.CheckTemperature(piece.temperature));
  SDM_RETURN_IF_ERROR(CheckRecordingName(piece.recording));
  SDM_ASSIGN_OR_RETURN(const size_t count, CountRealRows("rows", piece.rows, columns_.size()));
  SDM_RETURN_IF_ERROR(memory_.CheckRowCount("rows", count));
  const bool only_temperature = count == 0 && piece.temperature;
  if (piece.recording.empty() && count <= history() && !only_temperature) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "rows has %d rows, and a whole recording needs more than its history of %d; to send one in "
        "pieces, name it in recording",
        count, history()));
  }
  const Recording* before = Predecessor(piece);
  const uint64_t rows_before = before != nullptr ? before->rows : 0;
  if (piece.first_row.value_or(rows_before) != rows_before) {
    return absl::FailedPreconditionError(
        absl::StrFormat("first_row is %d, but recording \"%s\" goes on at row %d; send that row, "
                        "or 0 to start anew",
                        *piece.first_row, absl::Utf8SafeCEscape(piece.recording), rows_before));
  }
  return count;
}

absl::StatusOr<size_t> SequenceMemory::Learn(const Piece& piece) {
  SDM_ASSIGN_OR_RETURN(const size_t count, Check(piece));
  if (piece.temperature) memory_.paper_->SetTemperature(*piece.temperature);
  const Recording* before = Predecessor(piece);
  Recording recording = before != nullptr ? *before : Recording();
  size_t windows = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::span<const double> row = RowOf(piece.rows, columns_.size(), i);
    WidenRanges(row);
    if (recording.tail.size() == memory_.config().address_width) {
      LearnWindow(recording.tail, row);
      recording.tail.erase(recording.tail.begin(), recording.tail.begin() + row.size());
      ++windows;
    }
    recording.tail.insert(recording.tail.end(), row.begin(), row.end());
    if (recording.rows++ == 0) ++recordings_;
    recording.last_fed = ++rows_;
  }
  if (piece.recording.empty() || piece.ends_recording || recording.rows == 0) {
    open_.Close(piece.recording);
  } else {
    open_.Put(piece.recording, std::move(recording));
  }
  return windows;
}

void SequenceMemory::WidenRanges(std::span<const double> row) {
  if (memory_.paper_ == nullptr || memory_.rows_written() == 0) return ranges_.Include(row);
  const ColumnRanges old_ranges = ranges_;
  ranges_.Include(row);
  for (size_t column = 0; column < row.size(); ++column) {
    const ColumnRanges::Units from = old_ranges.UnitsOf(column);
    const ColumnRanges::Units to = ranges_.UnitsOf(column);
    if (from == to || to.radius == 0) continue;
    memory_.paper_->ChangeUnits(column, from.radius / to.radius,
                                (from.centre - to.centre) / to.radius);
  }
}

void SequenceMemory::LearnWindow(std::span<const double> history, std::span<const double> row) {
  if (memory_.paper_ == nullptr) return memory_.WriteRow(history, row);
  std::vector<double> scaled(history.begin(), history.end());
  scaled.insert(scaled.end(), row.begin(), row.end());
  ranges_.ToUnitRange(scaled);
  memory_.WriteRow(std::span(scaled).first(history.size()), std::span(scaled).last(row.size()));
}

Rollout SequenceMemory::StartAt(std::span<const double> history) const {
  Rollout rollout{.history = {history.begin(), history.end()}, .bounds = ranges_};
  rollout.bounds.Include(history);
  rollout.bounds.Triple();
  return rollout;
}

absl::StatusOr<Rollout> SequenceMemory::Start(std::span<const double> cue) const {
  SDM_ASSIGN_OR_RETURN(const size_t count, CountRealRows("cue", cue, columns_.size()));
  if (count < history()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "cue has %d rows; this memory needs the last %d to go on from", count, history()));
  }
  return StartAt(cue.last(memory_.config().address_width));
}

absl::StatusOr<Rollout> SequenceMemory::StartFromRecording(const std::string& name) const {
  SDM_RETURN_IF_ERROR(CheckRecordingName(name));
  const Recording* recording = open_.Find(name);
  if (recording != nullptr && recording->rows >= history()) return Start(recording->tail);
  return absl::FailedPreconditionError(absl::StrFormat(
      "recording \"%s\" has %d rows open; this memory needs %d to go on from",
      absl::Utf8SafeCEscape(name), recording != nullptr ? recording->rows : 0, history()));
}

double SequenceMemory::Step(Rollout& rollout, std::span<double> row) const {
  std::vector<double>& history = rollout.history;
  double distance = 0;
  if (memory_.paper_ != nullptr) {
    std::vector<double> scaled = history;
    ranges_.ToUnitRange(scaled);
    distance = memory_.paper_->Read(scaled, row);
    ranges_.FromUnitRange(row);
  } else if (rollout.started) {
    distance = memory_.model_->Follow(history, row);
  } else {
    distance = memory_.model_->Read(history, row);
  }
  rollout.started = true;
  rollout.bounds.Clamp(row);
  std::ranges::copy(row, std::shift_left(history.begin(), history.end(), row.size()));
  return distance;
}

absl::StatusOr<ContinuousRecall> SequenceMemory::Continue(Rollout& rollout, size_t steps,
                                                          const IsCancelled& cancelled) const {
  if (steps < 1 || steps > memory_.max_batch_rows()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("steps is %d; this memory takes from 1 to %d in one call", steps,
                        memory_.max_batch_rows()));
  }
  SDM_RETURN_IF_ERROR(memory_.CheckNotEmpty());
  ContinuousRecall recall{.data = std::vector<double>(steps * columns_.size()),
                          .distances = std::vector<double>(steps)};
  for (size_t step = 0; step < steps; ++step) {
    if (step % 16 == 0 && cancelled()) return absl::CancelledError("the prediction was cancelled");
    recall.distances[step] = Step(rollout, RowOf<double>(recall.data, columns_.size(), step));
  }
  return recall;
}

absl::StatusOr<std::vector<double>> SequenceMemory::PredictAlong(
    std::span<const double> rows, size_t steps, const IsCancelled& cancelled) const {
  SDM_RETURN_IF_ERROR(memory_.CheckNotEmpty());
  const size_t width = columns_.size();
  const size_t count = std::max(rows.size() / width + 1, history() + steps) - history() - steps;
  std::vector<double> predictions(count * width);
  SDM_RETURN_IF_ERROR(memory_.ForEachRun(count, cancelled, [&](size_t first, size_t run) {
    for (size_t row = first; row < first + run; ++row) {
      Rollout rollout = StartAt(rows.subspan(row * width, history() * width));
      for (size_t i = 0; i < steps; ++i) Step(rollout, RowOf<double>(predictions, width, row));
    }
  }));
  return predictions;
}

LocationRows SequenceMemory::Locations(size_t first, size_t count) const {
  LocationRows locations = memory_.Locations(first, count);
  if (memory_.paper_ != nullptr) {
    ranges_.FromUnitRange(locations.addresses);
    ranges_.FromUnitRange(locations.data);
  }
  return locations;
}

}  // namespace sdm
