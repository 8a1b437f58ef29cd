#include "server/memory/hosted_memory.h"

#include <fcntl.h>

#include <algorithm>
#include <cassert>

#include "absl/strings/str_cat.h"
#include "common/byte_size.h"
#include "common/load_id.h"
#include "common/status_macros.h"
#include "server/storage/data_directory.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kRecordOverheadBytes = 32;

absl::StatusOr<std::optional<std::string>> FindOutcomeIn(const RequestWindow& requests,
                                                         const RequestKey& key) {
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> outcome, requests.Find(key));
  if (!outcome) SDM_RETURN_IF_ERROR(requests.CheckIsNew(key.id));
  return outcome;
}

absl::Status CheckWanted(bool closed, const IsCancelled& cancelled) {
  if (closed) return absl::NotFoundError("the memory was deleted");
  return cancelled() ? absl::CancelledError("the snapshot was cancelled") : absl::OkStatus();
}

// A snapshot stops short of the end of the disk, which every memory's log needs.
absl::Status CheckRoom(const fs::path& folder, size_t written, size_t least) {
  constexpr size_t kSmallBytes = 256 << 10;
  if (least < kSmallBytes) return absl::OkStatus();
  std::error_code unknown;  // The sizes are then the largest.
  const fs::space_info disk = fs::space(folder, unknown);
  const size_t margin = std::min<size_t>(disk.capacity / 16, 64 << 20);
  if (disk.available >= margin + least - written) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the disk has no room for a snapshot of at least ", ByteSize(least),
                   " beside the ", ByteSize(margin), " that are kept free for logs"));
}

struct FunctionSink final : ByteSink {
  absl::Status Append(absl::string_view bytes) override { return append(bytes); }
  std::function<absl::Status(absl::string_view)> append;
};

}  // namespace

HostedMemory::Writer::~Writer() {
  const size_t ram_bytes = state_.Bytes();
  state_.reservation.Settle(ram_bytes);
  const MutexLock lock(memory_.vitals_mutex_);
  Vitals& vitals = memory_.vitals_;
  vitals.position = state_.position;
  vitals.erase_position = state_.erase_position;
  vitals.ram_bytes = ram_bytes;
  vitals.load = state_.model->Fullness();
  vitals.scores = state_.model->Scores();
  vitals.condition = state_.model->Diagnose();
  if (log_bytes_ == 0) return;
  vitals.log_bytes += log_bytes_;
  vitals.replay_time += work_;
  vitals.change_time = memory_.clock_.Now();
}

absl::StatusOr<PreparedChange> HostedMemory::Writer::Prepare(absl::string_view change) {
  const absl::Time start = memory_.clock_.Now();
  absl::StatusOr<PreparedChange> prepared = state_.model->Prepare(change, rows_);
  work_ += memory_.clock_.Now() - start;
  return prepared;
}

absl::StatusOr<std::optional<std::string>> HostedMemory::Writer::Stage(const RequestKey& key,
                                                                       absl::string_view change,
                                                                       Reservation* growth) {
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> earlier, FindOutcomeIn(state_.requests, key));
  if (earlier) return earlier;
  for (const LogRecord& ahead : records_) {
    if (!key.id.empty() && AsRepeat(ahead.request_id) == AsRepeat(key.id))
      return absl::AbortedError("it repeats a change that has no outcome yet");
  }
  SDM_RETURN_IF_ERROR(memory_.vitals().storage);
  SDM_ASSIGN_OR_RETURN(PreparedChange prepared, Prepare(change));
  const size_t bytes = prepared.erases ? 0 : prepared.growth_bytes + RequestWindow::kEntryBytes;
  SDM_RETURN_IF_ERROR((growth != nullptr ? *growth : state_.reservation).Grow(bytes));
  rows_ += std::max<uint64_t>(1, prepared.rows);
  prepared_.push_back(std::move(prepared));
  records_.push_back(
      {state_.position + prepared_.size(), state_.kind->version, key.id, key.digest, change});
  return std::nullopt;
}

std::vector<absl::StatusOr<std::string>> HostedMemory::Writer::Apply() {
  std::vector<absl::StatusOr<std::string>> outcomes;
  memory_.change_waits_since_ = absl::ToUnixNanos(memory_.clock_.Now());
  const MutexLock no_readers(memory_.model_mutex_);
  memory_.change_waits_since_ = INT64_MAX;
  const absl::Time start = memory_.clock_.Now();
  for (size_t i = 0; i < records_.size(); ++i) {
    const LogRecord& record = records_[i];
    assert(record.position == state_.position + 1);
    const absl::StatusOr<std::string>& outcome = outcomes.emplace_back(prepared_[i].apply());
    if (outcome.ok()) state_.requests.Add({record.request_id, record.digest}, *outcome);
    state_.position = record.position;
    if (prepared_[i].erases) state_.erase_position = state_.position;
    log_bytes_ += record.change.size() + record.request_id.size() + kRecordOverheadBytes;
  }
  work_ += memory_.clock_.Now() - start;
  return outcomes;
}

void HostedMemory::Writer::NoteStorageFailure(absl::Status why) {
  const MutexLock lock(memory_.vitals_mutex_);
  memory_.vitals_.storage = std::move(why);
}

HostedMemory::HostedMemory(fs::path folder, MemoryState state, WallClock& clock,
                           AfterSnapshot after_snapshot)
    : folder_(std::move(folder)),
      first_identity_(state.identity),
      kind_version_(state.kind->version),
      budget_(state.reservation.budget()),
      clock_(clock),
      after_snapshot_(std::move(after_snapshot)),
      state_(std::move(state)),
      vitals_{.snapshot_time = state_.saved_at,
              .snapshot_position = state_.position,
              .trimmed_position = state_.position},
      name_(first_identity_.name) {
  const Writer fills_in_the_vitals(*this);
}

absl::Status HostedMemory::Follow(const LogRecord& record, absl::StatusOr<std::string>& outcome) {
  SDM_RETURN_IF_ERROR(
      CheckVersion(absl::StrCat("log record ", record.position), record.version, kind_version_));
  std::string upgraded;
  Writer writer(*this);
  absl::string_view change = record.change;
  if (record.version < kind_version_) {
    SDM_ASSIGN_OR_RETURN(upgraded, writer.state_.model->Upgrade(change, record.version));
    change = upgraded;
  }
  // The change is acknowledged, so it reserves nothing: a full budget cannot refuse it now.
  const auto earlier = writer.state_.requests.Find({record.request_id, record.digest});
  const bool is_repeat = earlier.ok() && earlier->has_value();
  absl::StatusOr<PreparedChange> prepared = absl::AlreadyExistsError("it is a repeat");
  if (!is_repeat) prepared = earlier.ok() ? writer.Prepare(change) : earlier.status();
  absl::Status refusal = prepared.status();
  if (absl::IsDataLoss(refusal) || absl::IsUnimplemented(refusal)) return refusal;
  // Any other refusal is due to a change ahead of it, so every replay passes over it alike.
  if (!refusal.ok()) prepared = PreparedChange{.apply = [&] { return refusal; }};
  writer.records_.push_back(record);
  writer.prepared_.push_back(*std::move(prepared));
  outcome = std::move(writer.Apply().front());
  if (is_repeat) outcome = **earlier;
  return absl::OkStatus();
}

Identity HostedMemory::identity() const {
  const MutexLock lock(vitals_mutex_);
  return {name_, id(), kind(), first_identity_.create_time};
}

void HostedMemory::SetName(std::string name) {
  const MutexLock lock(vitals_mutex_);
  name_ = std::move(name);
}

UseCounts HostedMemory::usage() const {
  const MutexLock lock(vitals_mutex_);
  return usage_;
}

void HostedMemory::NoteUse(Use use) {
  if (use == Use::kNone) return;
  const MutexLock lock(vitals_mutex_);
  ++(use == Use::kRead ? usage_.reads : usage_.writes);
  usage_.last_use = clock_.Now();
}

Vitals HostedMemory::vitals() const {
  const MutexLock lock(vitals_mutex_);
  return vitals_;
}

absl::StatusOr<std::optional<std::string>> HostedMemory::FindOutcome(const RequestKey& key) const {
  const ReaderMutexLock lock(model_mutex_);
  return FindOutcomeIn(state_.requests, key);
}

absl::Duration HostedMemory::ChangeDelay() const {
  const int64_t since = change_waits_since_;
  return since == INT64_MAX ? absl::ZeroDuration() : clock_.Now() - absl::FromUnixNanos(since);
}

absl::StatusOr<Vitals> HostedMemory::SaveTo(Write write, const IsCancelled& cancelled) {
  bool changes_wait = true;
  FunctionSink sink;
  sink.append = [&](absl::string_view bytes) {
    SDM_RETURN_IF_ERROR(CheckWanted(closed_, cancelled));
    return write(bytes, changes_wait);
  };
  FrameWriter frames(sink);
  StateWriter out(frames);
  std::optional<Writer> writer(*this);
  Vitals saved = vitals();
  saved.snapshot_time = clock_.Now();
  writer->state_.identity = identity();
  const std::function<void()> finish = BeginSnapshot(writer->state_, saved.snapshot_time, out);
  changes_wait = false;
  writer.reset();
  finish();
  SDM_RETURN_IF_ERROR(out.status());
  SDM_RETURN_IF_ERROR(frames.Finish());
  return saved;
}

absl::Status HostedMemory::ReplaceSnapshot(const IsCancelled& cancelled) {
  SDM_RETURN_IF_ERROR(CheckWanted(closed_, cancelled));
  // After running out of room, a snapshot does not begin again until it can get further.
  size_t least = std::min(least_snapshot_bytes_, vitals().ram_bytes);
  Vitals saved;
  absl::Status status = ReplaceFile(
      DataDirectory::SnapshotIn(folder_),
      [&](File& file) ABSL_EXCLUSIVE_LOCKS_REQUIRED(snapshot_mutex_) -> absl::Status {
        size_t written = 0;
        const auto write = [&](absl::string_view bytes, bool changes_wait) -> absl::Status {
          least = std::max(least, written + bytes.size());
          SDM_RETURN_IF_ERROR(CheckRoom(folder_, written, least));
          written += bytes.size();
          return changes_wait ? file.AppendWithoutWaiting(bytes) : file.Append(bytes);
        };
        SDM_ASSIGN_OR_RETURN(saved, SaveTo(write, cancelled));
        return absl::OkStatus();
      });
  if (absl::IsCancelled(status)) return status;
  least_snapshot_bytes_ = absl::IsResourceExhausted(status) ? least : 0;
  const MutexLock lock(vitals_mutex_);
  vitals_.snapshot_failed = !status.ok();
  if (status.ok()) {
    assert(saved.position >= vitals_.snapshot_position && saved.log_bytes <= vitals_.log_bytes);
    vitals_.log_bytes -= saved.log_bytes;
    vitals_.replay_time -= saved.replay_time;
    vitals_.snapshot_time = saved.snapshot_time;
    vitals_.snapshot_position = saved.position;
    vitals_mutex_.unlock();
    if (after_snapshot_) status = after_snapshot_(saved.position);
    vitals_mutex_.lock();
  }
  if (status.ok()) {
    vitals_.trimmed_position = saved.position;
    vitals_.failures_in_a_row = 0;
  } else {
    ++vitals_.failures_in_a_row;
    vitals_.failure_time = clock_.Now();
  }
  return status;
}

absl::Status HostedMemory::Snapshot(const IsCancelled& cancelled) {
  if (!snapshot_mutex_.try_lock()) return absl::AbortedError("another snapshot is running");
  absl::Status status = ReplaceSnapshot(cancelled);
  snapshot_mutex_.unlock();
  return status;
}

absl::StatusOr<std::unique_ptr<File>> HostedMemory::OpenFreshSnapshot(
    const IsCancelled& cancelled) {
  const MutexLock lock(snapshot_mutex_);
  SDM_RETURN_IF_ERROR(ReplaceSnapshot(cancelled));
  return File::Open(DataDirectory::SnapshotIn(folder_), O_RDONLY);
}

absl::Status HostedMemory::WriteSnapshot(ByteSink& sink) {
  const MutexLock lock(snapshot_mutex_);
  return SaveTo([&](absl::string_view bytes, bool) { return sink.Append(bytes); }, NeverCancelled)
      .status();
}

void HostedMemory::AwaitSnapshot(absl::FunctionRef<void()> before_waiting) {
  if (!snapshot_mutex_.try_lock()) {
    before_waiting();
    snapshot_mutex_.lock();
  }
  snapshot_mutex_.unlock();
}

void HostedMemory::Close() {
  closed_ = true;
  const MutexLock no_snapshot(snapshot_mutex_);
}

}  // namespace sdm::server
