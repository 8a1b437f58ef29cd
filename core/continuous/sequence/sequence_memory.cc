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

SequenceMemory::SequenceMemory(ContinuousMemory memory, SequenceConfig config)
    : memory_(std::move(memory)),
      cue_rows_(config.cue_rows()),
      columns_(std::move(config.columns)),
      periods_(std::move(config.periods)),
      is_signed_(width()),
      ranges_(width()),
      open_(history(), cue_rows_, width()),
      recent_(width(), {history(), config.chooses_history ? cue_rows_ : 0}, *memory_.pool_) {
  periods_.resize(width());
}

absl::StatusOr<SequenceMemory> SequenceMemory::Create(SequenceConfig config, ThreadPool& pool) {
  SDM_RETURN_IF_ERROR(config.Resolve());
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Create(config.memory, pool));
  return SequenceMemory(std::move(memory), std::move(config));
}

absl::StatusOr<SequenceMemory> SequenceMemory::Load(SequenceConfig config, StateReader& in,
                                                    ThreadPool& pool) {
  const absl::Status valid = config.Resolve();
  if (!in.Require(valid.ok(), valid.message())) return in.status();
  SDM_ASSIGN_OR_RETURN(ContinuousMemory memory, ContinuousMemory::Load(config.memory, in, pool));
  SequenceMemory sequence(std::move(memory), std::move(config));
  sequence.LoadRecordings(in, 2);
  in.GetArray<uint8_t>(sequence.is_signed_);
  sequence.recent_.Load(in);
  if (!in.ok()) return in.status();
  return sequence;
}

absl::StatusOr<SequenceMemory> SequenceMemory::LoadVersion1(ContinuousMemory memory,
                                                            std::vector<std::string> columns,
                                                            StateReader& in) {
  const size_t history = memory.config().address_width / columns.size();
  SequenceMemory sequence(std::move(memory), {.columns = std::move(columns), .history = history});
  sequence.LoadRecordings(in, 1);
  if (!in.ok()) return in.status();
  return sequence;
}

void SequenceMemory::LoadRecordings(StateReader& in, uint32_t version) {
  rows_ = in.Get<uint64_t>();
  recordings_ = in.Get<uint64_t>();
  ranges_.Load(in);
  open_.Load(in, version);
}

void SequenceMemory::Save(StateWriter& out) const {
  memory_.Save(out);
  out.Put<uint64_t>(rows_);
  out.Put<uint64_t>(recordings_);
  ranges_.Save(out);
  open_.Save(out);
  out.PutArray<uint8_t>(is_signed_);
  recent_.Save(out);
}

size_t SequenceMemory::Bytes(const ContinuousConfig& config) {
  return ContinuousMemory::Bytes(config) + RecentRows::Bytes(config.data_width, 0) +
         config.data_width * 2 * SequenceConfig::kMaxNameBytes;
}

size_t SequenceMemory::Bytes() const {
  return Bytes(config()) + open_.Bytes() + recent_.Bytes() - RecentRows::Bytes(width(), 0);
}

size_t SequenceMemory::GrowthBytes(size_t rows) const {
  return open_.MostBytesEach() + RecentRows::Bytes(width(), rows) - RecentRows::Bytes(width(), 0);
}

absl::Status SequenceMemory::CheckRecordingName(const std::string& name) {
  if (name.size() <= OpenRecordings::kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrFormat("recording has %d bytes; it may have %d",
                                                    name.size(), OpenRecordings::kMaxNameBytes));
}

double SequenceMemory::Centre(size_t column) const { return ranges_.UnitsOf(column).centre; }

const Recording* SequenceMemory::Predecessor(const Piece& piece) const {
  return piece.recording.empty() || piece.first_row == 0 ? nullptr : open_.Find(piece.recording);
}

absl::StatusOr<size_t> SequenceMemory::Check(const Piece& piece) const {
  SDM_RETURN_IF_ERROR(memory_.CheckTemperature(piece.temperature));
  SDM_RETURN_IF_ERROR(CheckRecordingName(piece.recording));
  SDM_ASSIGN_OR_RETURN(const size_t count,
                       CountRealRows("rows", piece.rows, width(), Missing::kAllowed));
  SDM_RETURN_IF_ERROR(memory_.CheckRowCount("rows", count));
  const bool only_temperature = count == 0 && piece.temperature;
  if (piece.recording.empty() && count <= history() && !only_temperature) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "rows has %d rows, and a whole recording needs more than its history of %d; to send one in "
        "pieces, name it in recording",
        count, history()));
  }
  if (open_.size() >= OpenRecordings::kMaxOpen && count > 0 && !piece.recording.empty() &&
      !piece.ends_recording && open_.Find(piece.recording) == nullptr) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%d recordings are open, which is the limit; end one before you start \"%s\"", open_.size(),
        absl::Utf8SafeCEscape(piece.recording)));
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
    if (recording.rows == 0) recording.number = recordings_++;
    windows += LearnRow(RowOf(piece.rows, width(), i), recording) ? 1 : 0;
    ++recording.rows;
    ++rows_;
  }
  recording.tail.insert(recording.tail.end(), piece.rows.begin(), piece.rows.end());
  if (piece.recording.empty() || piece.ends_recording || recording.rows == 0) {
    open_.Close(piece.recording);
  } else {
    open_.Put(piece.recording, std::move(recording));
  }
  return windows;
}

bool SequenceMemory::LearnRow(std::span<const double> given, Recording& recording) {
  std::vector<double>& window = recording.window;
  std::vector<double> row(given.begin(), given.end());
  for (size_t column = 0; column < width(); ++column) {
    if (periods_[column] == 0) continue;
    is_signed_[column] |= row[column] < 0 && row[column] >= -periods_[column] ? 1 : 0;
    const double last = window.empty() ? Centre(column) : window[window.size() - width() + column];
    row[column] = NearestTurn(row[column], last, periods_[column]);
  }
  const bool is_whole = window.size() == config().address_width;
  const bool can_read = is_whole && memory_.rows_written() > 0;
  if (can_read && recent_.wants_trial()) TryLocations(recording);
  recent_.Add({recording.number, recording.rows}, row);
  WidenRanges(row);

  const auto missing = static_cast<size_t>(std::ranges::count_if(row, IsMissing));
  recording.gap = missing == width() ? recording.gap + 1 : 0;
  if (missing > 0) {
    // The memory's own answers bridge a short gap. After a long one, the history begins anew.
    if (window.empty() || recording.gap > std::max<size_t>(2, history() / 4)) {
      window.clear();
      return false;
    }
    std::vector<double> guess(window.end() - width(), window.end());
    if (can_read) {
      LocationRun run = RunFrom(window);
      Step(run, guess);
    }
    for (size_t column = 0; column < width(); ++column) {
      if (IsMissing(row[column])) row[column] = guess[column];
    }
  }
  const bool is_written = is_whole && missing < width();
  if (is_written) LearnWindow(window, row);
  if (is_whole) window.erase(window.begin(), window.begin() + width());
  window.insert(window.end(), row.begin(), row.end());
  return is_written;
}

void SequenceMemory::TryLocations(const Recording& recording) {
  LocationRun run = RunFrom(recording.window);
  std::vector<double> forecast(RecentRows::kTrialSteps * width());
  const double distance = Step(run, RowOf<double>(forecast, width(), 0));
  for (size_t step = 1; step < RecentRows::kTrialSteps; ++step) {
    Step(run, RowOf<double>(forecast, width(), step));
  }
  recent_.AddTrial({recording.number, recording.rows}, Bounded(distance), std::move(forecast));
}

void SequenceMemory::FillForward(std::span<double> rows, size_t first) const {
  for (size_t i = first * width(); i < rows.size(); ++i) {
    const double last = i < width() ? Centre(i) : rows[i - width()];
    rows[i] = IsMissing(rows[i]) ? last : NearestTurn(rows[i], last, periods_[i % width()]);
  }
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

LocationRows SequenceMemory::Locations(size_t first, size_t count) const {
  LocationRows locations = memory_.Locations(first, count);
  if (memory_.paper_ != nullptr) {
    ranges_.FromUnitRange(locations.addresses);
    ranges_.FromUnitRange(locations.data);
  }
  return locations;
}

}  // namespace sdm
