#include "server/memory/hosted_memory.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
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

// Ends a snapshot early once its memory is closed.
class InterruptibleSink final : public ByteSink {
 public:
  InterruptibleSink(ByteSink& sink, const std::atomic<bool>& closed)
      : sink_(sink), closed_(closed) {}
  absl::Status Append(absl::string_view bytes) override {
    return closed_ ? absl::NotFoundError("the memory was deleted") : sink_.Append(bytes);
  }

 private:
  ByteSink& sink_;
  const std::atomic<bool>& closed_;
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
  const std::lock_guard exclusive(memory_.model_mutex_);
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
  const std::lock_guard exclusive(memory_.model_mutex_);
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
  return state_.requests.Find(key);
}

void HostedMemory::Publish(size_t log_bytes, absl::Duration replay_time) {
  const size_t ram_bytes = state_.Bytes();
  state_.reservation.Settle(ram_bytes);
  const std::lock_guard lock(vitals_mutex_);
  vitals_.position = state_.position;
  vitals_.erase_position = state_.erase_position;
  vitals_.ram_bytes = ram_bytes;
  vitals_.load = state_.model->Fullness();
  vitals_.condition = state_.model->Diagnose();
  vitals_.log_bytes += log_bytes;
  vitals_.replay_time += replay_time;
}

absl::StatusOr<Vitals> HostedMemory::SaveTo(ByteSink& sink) {
  InterruptibleSink interruptible(sink, closed_);
  FrameWriter frames(interruptible);
  StateWriter out(frames);
  std::unique_lock lock(change_mutex_);
  state_.identity.name = identity().name;
  Vitals saved = vitals();
  saved.snapshot_time = absl::Now();
  const std::function<void()> finish = BeginSnapshot(state_, saved.snapshot_time, out);
  lock.unlock();
  finish();
  SDM_RETURN_IF_ERROR(out.status());
  SDM_RETURN_IF_ERROR(frames.Finish());
  return saved;
}

absl::Status HostedMemory::ReplaceSnapshot() {
  if (closed_) return absl::NotFoundError("the memory was deleted");
  Vitals saved;
  absl::Status replaced =
      ReplaceFile(DataDirectory::SnapshotIn(folder_), [&](ByteSink& file) -> absl::Status {
        SDM_ASSIGN_OR_RETURN(saved, SaveTo(file));
        return absl::OkStatus();
      });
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

absl::Status HostedMemory::Snapshot() {
  const std::unique_lock lock(snapshot_mutex_, std::try_to_lock);
  return lock ? ReplaceSnapshot() : absl::AbortedError("another snapshot is running");
}

absl::StatusOr<std::unique_ptr<File>> HostedMemory::OpenFreshSnapshot() {
  const std::lock_guard lock(snapshot_mutex_);
  SDM_RETURN_IF_ERROR(ReplaceSnapshot());
  return File::Open(DataDirectory::SnapshotIn(folder_), O_RDONLY);
}

absl::Status HostedMemory::WriteSnapshot(ByteSink& sink) {
  const std::lock_guard lock(snapshot_mutex_);
  return SaveTo(sink).status();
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
