#include "server/memory/hosted_memory.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/byte_size.h"
#include "common/status_macros.h"
#include "server/storage/data_directory.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

size_t StoredBytes(const LogRecord& record) {
  constexpr size_t kOverhead = 32;
  return record.change.size() + record.request_id.size() + kOverhead;
}

size_t GrowthBytes(const PreparedChange& prepared) {
  return prepared.erases ? 0 : prepared.growth_bytes + RequestWindow::kEntryBytes;
}

absl::Status CheckWanted(bool closed, const IsCancelled& cancelled) {
  if (closed) return absl::NotFoundError("the memory was deleted");
  return cancelled() ? absl::CancelledError("the snapshot was cancelled") : absl::OkStatus();
}

class FunctionSink final : public ByteSink {
 public:
  explicit FunctionSink(std::function<absl::Status(absl::string_view)> append)
      : append_(std::move(append)) {}
  absl::Status Append(absl::string_view bytes) override { return append_(bytes); }

 private:
  const std::function<absl::Status(absl::string_view)> append_;
};

}  // namespace

HostedMemory::Writer::~Writer() {
  memory_.Publish(log_bytes_, log_bytes_ > 0 ? work_ : absl::ZeroDuration());
}

LogRecord HostedMemory::Writer::NextRecord(size_t records_ahead, const RequestKey& key,
                                           absl::string_view change) const {
  return {.position = memory_.state_.position + records_ahead + 1,
          .version = memory_.state_.kind->version,
          .request_id = key.id,
          .digest = key.digest,
          .change = change};
}

absl::StatusOr<PreparedChange> HostedMemory::Writer::Prepare(absl::string_view change,
                                                             uint64_t rows_ahead) {
  const absl::Time start = absl::Now();
  absl::StatusOr<PreparedChange> prepared = memory_.state_.model->Prepare(change, rows_ahead);
  work_ += absl::Now() - start;
  return prepared;
}

absl::Status HostedMemory::Writer::Reserve(const PreparedChange& prepared) {
  return memory_.state_.reservation.Grow(GrowthBytes(prepared));
}

std::vector<absl::StatusOr<std::string>> HostedMemory::Writer::Apply(
    std::span<const LogRecord> records, std::span<const PreparedChange> prepared) {
  MemoryState& state = memory_.state_;
  std::vector<absl::StatusOr<std::string>> outcomes;
  const std::unique_lock exclusive = memory_.ExcludeReaders();
  const absl::Time start = absl::Now();
  for (size_t i = 0; i < records.size(); ++i) {
    const absl::StatusOr<std::string>& outcome = outcomes.emplace_back(prepared[i].apply());
    if (outcome.ok()) state.requests.Add({records[i].request_id, records[i].digest}, *outcome);
    state.position = records[i].position;
    if (prepared[i].erases) state.erase_position = state.position;
    log_bytes_ += StoredBytes(records[i]);
  }
  work_ += absl::Now() - start;
  return outcomes;
}

void HostedMemory::Writer::Skip(const LogRecord& record) {
  const std::unique_lock exclusive = memory_.ExcludeReaders();
  memory_.state_.position = record.position;
  log_bytes_ += StoredBytes(record);
}

void HostedMemory::Writer::NoteStorageFailure(absl::Status why) {
  const std::lock_guard lock(memory_.vitals_mutex_);
  memory_.vitals_.storage = std::move(why);
}

HostedMemory::HostedMemory(fs::path folder, MemoryState state, absl::Time saved_at,
                           AfterSnapshot after_snapshot)
    : folder_(std::move(folder)),
      after_snapshot_(std::move(after_snapshot)),
      state_(std::move(state)),
      vitals_{.snapshot_time = saved_at,
              .snapshot_position = state_.position,
              .trimmed_position = state_.position} {
  Publish(0, absl::ZeroDuration());
}

absl::StatusOr<Reservation> HostedMemory::Check(absl::string_view change) {
  Writer writer(*this);
  SDM_ASSIGN_OR_RETURN(const PreparedChange prepared, writer.Prepare(change, 0));
  Reservation growth(state_.reservation.budget());
  SDM_RETURN_IF_ERROR(growth.Grow(GrowthBytes(prepared)));
  return growth;
}

absl::Status HostedMemory::Follow(const LogRecord& record, absl::StatusOr<std::string>& outcome) {
  SDM_RETURN_IF_ERROR(CheckVersion(absl::StrCat("log record ", record.position), record.version,
                                   state_.kind->version));
  Writer writer(*this);
  std::string upgraded;
  absl::string_view change = record.change;
  if (record.version < state_.kind->version) {
    SDM_ASSIGN_OR_RETURN(upgraded, state_.model->Upgrade(change, record.version));
    change = upgraded;
  }
  if (const auto earlier = state_.requests.Find({record.request_id, record.digest});
      !earlier.ok()) {
    outcome = earlier.status();
  } else if (earlier->has_value()) {
    outcome = **earlier;
  } else if (const auto prepared = writer.Prepare(change, 0); prepared.ok()) {
    // It is acknowledged, so a full budget cannot refuse it now.
    outcome = std::move(writer.Apply({&record, 1}, {&*prepared, 1}).front());
    return absl::OkStatus();
  } else if (absl::IsDataLoss(prepared.status()) || absl::IsUnimplemented(prepared.status())) {
    return prepared.status();
  } else {
    // A change ahead of it made it invalid, and every replay refuses it in the same way.
    outcome = prepared.status();
  }
  writer.Skip(record);
  return absl::OkStatus();
}

Identity HostedMemory::identity() const {
  const std::lock_guard lock(vitals_mutex_);
  return {name_, id(), kind(), state_.identity.create_time};
}

void HostedMemory::SetName(std::string name) {
  const std::lock_guard lock(vitals_mutex_);
  name_ = std::move(name);
}

UseCounts HostedMemory::usage() const {
  const std::lock_guard lock(vitals_mutex_);
  return usage_;
}

void HostedMemory::NoteUse(Use use) {
  if (use == Use::kNone) return;
  const std::lock_guard lock(vitals_mutex_);
  ++(use == Use::kRead ? usage_.reads : usage_.writes);
  usage_.last_use = absl::Now();
}

Vitals HostedMemory::vitals() const {
  const std::lock_guard lock(vitals_mutex_);
  return vitals_;
}

absl::StatusOr<std::optional<std::string>> HostedMemory::FindOutcome(const RequestKey& key) const {
  const std::shared_lock lock(model_mutex_);
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> outcome, state_.requests.Find(key));
  if (!outcome) SDM_RETURN_IF_ERROR(state_.requests.CheckIsNew(key.id));
  return outcome;
}

std::unique_lock<FairSharedMutex> HostedMemory::ExcludeReaders() {
  change_waits_since_ = absl::GetCurrentTimeNanos();
  std::unique_lock exclusive(model_mutex_);
  change_waits_since_ = INT64_MAX;
  return exclusive;
}

absl::Duration HostedMemory::ChangeDelay() const {
  return absl::Nanoseconds(std::max<int64_t>(absl::GetCurrentTimeNanos() - change_waits_since_, 0));
}

void HostedMemory::Publish(size_t log_bytes, absl::Duration replay_time) {
  const size_t ram_bytes = state_.Bytes();
  state_.reservation.Settle(ram_bytes);
  const std::lock_guard lock(vitals_mutex_);
  vitals_.position = state_.position;
  vitals_.erase_position = state_.erase_position;
  vitals_.ram_bytes = ram_bytes;
  vitals_.load = state_.model->Fullness();
  vitals_.scores = state_.model->Scores();
  vitals_.condition = state_.model->Diagnose();
  vitals_.log_bytes += log_bytes;
  vitals_.replay_time += replay_time;
  if (log_bytes > 0) vitals_.change_time = absl::Now();
}

absl::StatusOr<Vitals> HostedMemory::SaveTo(Write write, const IsCancelled& cancelled) {
  bool changes_wait = true;
  FunctionSink sink([&](absl::string_view bytes) {
    SDM_RETURN_IF_ERROR(CheckWanted(closed_, cancelled));
    return write(bytes, changes_wait);
  });
  FrameWriter frames(sink);
  StateWriter out(frames);
  std::unique_lock lock(change_mutex_);
  state_.identity.name = identity().name;
  Vitals saved = vitals();
  saved.snapshot_time = absl::Now();
  const std::function<void()> finish = BeginSnapshot(state_, saved.snapshot_time, out);
  changes_wait = false;
  lock.unlock();
  finish();
  SDM_RETURN_IF_ERROR(out.status());
  SDM_RETURN_IF_ERROR(frames.Finish());
  return saved;
}

// A snapshot stops short of the end of the disk, which every memory's log needs. After that it does
// not begin again until it can get further.
absl::Status HostedMemory::CheckRoom(size_t written, size_t more) {
  constexpr size_t kSmallBytes = 256 << 10;
  const size_t least =
      std::max(written + more, std::min(least_snapshot_bytes_, vitals().ram_bytes));
  if (least < kSmallBytes) return absl::OkStatus();
  std::error_code unknown;  // The sizes are then the largest.
  const fs::space_info disk = fs::space(folder_, unknown);
  const size_t margin = std::min<size_t>(disk.capacity / 16, 64 << 20);
  if (disk.available >= margin + least - written) return absl::OkStatus();
  least_snapshot_bytes_ = least;
  return absl::ResourceExhaustedError(
      absl::StrCat("the disk has no room for a snapshot of at least ", ByteSize(least),
                   " beside the ", ByteSize(margin), " that are kept free for logs"));
}

absl::Status HostedMemory::ReplaceSnapshot(const IsCancelled& cancelled) {
  SDM_RETURN_IF_ERROR(CheckWanted(closed_, cancelled));
  Vitals saved;
  absl::Status replaced =
      ReplaceFile(DataDirectory::SnapshotIn(folder_), [&](File& file) -> absl::Status {
        size_t written = 0;
        const auto write = [&](absl::string_view bytes, bool changes_wait) -> absl::Status {
          SDM_RETURN_IF_ERROR(CheckRoom(written, bytes.size()));
          written += bytes.size();
          return changes_wait ? file.AppendWithoutWaiting(bytes) : file.Append(bytes);
        };
        SDM_ASSIGN_OR_RETURN(saved, SaveTo(write, cancelled));
        least_snapshot_bytes_ = 0;
        return absl::OkStatus();
      });
  if (absl::IsCancelled(replaced)) return replaced;
  {
    const std::lock_guard lock(vitals_mutex_);
    vitals_.snapshot_failed = !replaced.ok();
    if (!replaced.ok()) return replaced;
    vitals_.log_bytes -= saved.log_bytes;
    vitals_.replay_time -= saved.replay_time;
    vitals_.snapshot_time = saved.snapshot_time;
    vitals_.snapshot_position = saved.position;
  }
  if (after_snapshot_) SDM_RETURN_IF_ERROR(after_snapshot_(saved.position));
  const std::lock_guard lock(vitals_mutex_);
  vitals_.trimmed_position = saved.position;
  return absl::OkStatus();
}

absl::Status HostedMemory::Snapshot(const IsCancelled& cancelled) {
  const std::unique_lock lock(snapshot_mutex_, std::try_to_lock);
  return lock ? ReplaceSnapshot(cancelled) : absl::AbortedError("another snapshot is running");
}

absl::StatusOr<std::unique_ptr<File>> HostedMemory::OpenFreshSnapshot(
    const IsCancelled& cancelled) {
  const std::lock_guard lock(snapshot_mutex_);
  SDM_RETURN_IF_ERROR(ReplaceSnapshot(cancelled));
  return File::Open(DataDirectory::SnapshotIn(folder_), O_RDONLY);
}

absl::Status HostedMemory::WriteSnapshot(ByteSink& sink) {
  const std::lock_guard lock(snapshot_mutex_);
  return SaveTo([&](absl::string_view bytes, bool) { return sink.Append(bytes); }, NeverCancelled)
      .status();
}

void HostedMemory::AwaitSnapshot(absl::FunctionRef<void()> before_waiting) {
  std::unique_lock lock(snapshot_mutex_, std::try_to_lock);
  if (lock) return;
  before_waiting();
  lock.lock();
}

void HostedMemory::Close() {
  closed_ = true;
  const std::lock_guard no_snapshot(snapshot_mutex_);
}

}  // namespace sdm::server
