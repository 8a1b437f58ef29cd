#include "server/memory/hosted_memory.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/process/logging.h"
#include "server/storage/data_directory.h"
#include "server/storage/sqlite_log.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

// Only small changes gain from sharing a sync, and a small group keeps its plans' memory small.
constexpr uint64_t kMaxGroupRows = 64;

size_t StoredBytes(const LogRecord& record) {
  constexpr size_t kOverhead = 32;
  return record.change.size() + record.request_id.size() + kOverhead;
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

struct HostedMemory::Proposal {
  RequestKey key;
  absl::string_view change;
  absl::StatusOr<std::string> outcome;
};

// Changes that are prepared and will be logged together. The vectors run in step.
struct HostedMemory::Group {
  std::vector<Proposal*> proposals;
  std::vector<LogRecord> records;
  std::vector<PreparedChange> prepared;
  uint64_t rows = 0;
};

HostedMemory::HostedMemory(fs::path folder, MemoryState state)
    : folder_(std::move(folder)), state_(std::move(state)) {
  Publish(0, absl::ZeroDuration());
}

absl::StatusOr<std::shared_ptr<HostedMemory>> HostedMemory::Create(const fs::path& folder,
                                                                   MemoryState state) {
  std::shared_ptr<HostedMemory> memory(new HostedMemory(folder, std::move(state)));
  SDM_RETURN_IF_ERROR(CreateFolder(folder));
  SDM_ASSIGN_OR_RETURN(memory->log_, CreateSqliteLog(folder, memory->state_.position));
  SDM_RETURN_IF_ERROR(memory->Snapshot());  // Syncs the folder too.
  return memory;
}

absl::StatusOr<std::shared_ptr<HostedMemory>> HostedMemory::Open(const fs::path& folder,
                                                                 const Host& host) {
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(DataDirectory::SnapshotIn(folder), O_RDONLY));
  SnapshotReader reader(*file);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  SDM_ASSIGN_OR_RETURN(MemoryState state, reader.ReadState(header, host));
  std::shared_ptr<HostedMemory> memory = Follower(folder, std::move(state), header.time);
  SDM_ASSIGN_OR_RETURN(memory->log_, OpenSqliteLog(folder));
  SDM_RETURN_IF_ERROR(memory->log_->Replay(
      header.position, [&](const LogRecord& record) { return memory->Replay(record); }));
  Discard(TemporaryPath(DataDirectory::SnapshotIn(folder)));
  // SQLite may just have created its WAL, and it ignores a failure of this sync.
  SDM_RETURN_IF_ERROR(SyncFolder(folder));
  return memory;
}

std::shared_ptr<HostedMemory> HostedMemory::Follower(const fs::path& folder, MemoryState state,
                                                     absl::Time saved_at) {
  std::shared_ptr<HostedMemory> memory(new HostedMemory(folder, std::move(state)));
  memory->vitals_.snapshot_time = saved_at;
  memory->vitals_.snapshot_position = memory->state_.position;
  return memory;
}

absl::Status HostedMemory::Replay(const LogRecord& record) {
  absl::StatusOr<std::string> outcome;
  SDM_RETURN_IF_ERROR(Follow(record, outcome));
  if (!outcome.ok()) {
    LogWarning(absl::StrCat("memory ", Quoted(identity().name), ", log record ", record.position,
                            " was refused: ", outcome.status().message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> HostedMemory::Check(const RequestKey& key,
                                                               absl::string_view change) {
  const std::lock_guard lock(change_mutex_);
  SDM_ASSIGN_OR_RETURN(std::optional<std::string> earlier, state_.requests.Find(key));
  if (earlier) return earlier;
  SDM_ASSIGN_OR_RETURN(const PreparedChange prepared, state_.model->Prepare(change, 0));
  SDM_RETURN_IF_ERROR(state_.reservation.Grow(prepared.growth_bytes + RequestWindow::kEntryBytes));
  state_.reservation.Settle(state_.Bytes());
  return std::nullopt;
}

absl::Status HostedMemory::Follow(const LogRecord& record, absl::StatusOr<std::string>& outcome) {
  SDM_RETURN_IF_ERROR(CheckVersion(absl::StrCat("log record ", record.position), record.version,
                                   state_.kind->version));
  const std::lock_guard lock(change_mutex_);
  const absl::Time start = absl::Now();
  std::optional<PreparedChange> prepared;
  if (const auto earlier = state_.requests.Find({record.request_id, record.digest});
      !earlier.ok()) {
    outcome = earlier.status();
  } else if (earlier->has_value()) {
    outcome = **earlier;
  } else if (auto change = state_.model->Prepare(record.change, 0); change.ok()) {
    prepared = *std::move(change);  // It is acknowledged, so a full budget cannot refuse it now.
  } else if (absl::IsDataLoss(change.status())) {
    return change.status();
  } else {
    // A change ahead of it made it invalid, and every replay refuses it in the same way.
    outcome = change.status();
  }
  {
    const std::lock_guard exclusive(model_mutex_);
    if (prepared) outcome = Apply(record, *prepared);
    state_.position = record.position;
  }
  Publish(StoredBytes(record), absl::Now() - start);
  return absl::OkStatus();
}

Vitals HostedMemory::vitals() const {
  const std::lock_guard lock(vitals_mutex_);
  return vitals_;
}

absl::StatusOr<std::optional<std::string>> HostedMemory::FindOutcome(const RequestKey& key) const {
  const std::shared_lock lock(model_mutex_);
  return state_.requests.Find(key);
}

absl::StatusOr<std::string> HostedMemory::Change(const RequestKey& key, absl::string_view change) {
  Proposal proposal{.key = key, .change = change, .outcome = absl::InternalError("unanswered")};
  commits_.Submit(proposal, [this](std::span<Proposal* const> waiting) { return Commit(waiting); });
  return std::move(proposal.outcome);
}

size_t HostedMemory::Commit(std::span<Proposal* const> waiting) {
  const std::lock_guard lock(change_mutex_);
  const absl::Time start = absl::Now();
  Group group;
  size_t answered = 0;
  while (answered < waiting.size() && group.rows < kMaxGroupRows &&
         Admit(*waiting[answered], group)) {
    ++answered;
  }
  if (group.records.empty()) return answered;
  absl::Duration work = absl::Now() - start;

  size_t log_bytes = 0;
  if (const absl::Status logged = log_->Append(group.records); logged.ok()) {
    const std::lock_guard exclusive(model_mutex_);
    const absl::Time apply_start = absl::Now();
    for (size_t i = 0; i < group.records.size(); ++i) {
      group.proposals[i]->outcome = Apply(group.records[i], group.prepared[i]);
      log_bytes += StoredBytes(group.records[i]);
    }
    work += absl::Now() - apply_start;
  } else {
    if (!absl::IsResourceExhausted(logged)) RefuseChanges(logged);
    for (Proposal* proposal : group.proposals) proposal->outcome = logged;
    work = absl::ZeroDuration();
  }
  Publish(log_bytes, work);
  return answered;
}

bool HostedMemory::Admit(Proposal& proposal, Group& group) {
  const absl::string_view id = proposal.key.id;
  if (!id.empty() && std::ranges::count(group.records, id, &LogRecord::request_id) > 0)
    return false;
  const absl::StatusOr<std::optional<std::string>> earlier = state_.requests.Find(proposal.key);
  if (earlier.ok() && earlier->has_value()) {
    proposal.outcome = **earlier;
    return true;
  }

  absl::StatusOr<PreparedChange> prepared = [&]() -> absl::StatusOr<PreparedChange> {
    SDM_RETURN_IF_ERROR(earlier.status());
    if (closed_) {
      return absl::NotFoundError(absl::StrCat("memory ", Quoted(identity().name), " was deleted"));
    }
    SDM_RETURN_IF_ERROR(vitals().storage);
    SDM_ASSIGN_OR_RETURN(PreparedChange change, state_.model->Prepare(proposal.change, group.rows));
    SDM_RETURN_IF_ERROR(state_.reservation.Grow(change.growth_bytes + RequestWindow::kEntryBytes));
    return change;
  }();
  if (!prepared.ok()) {
    proposal.outcome = prepared.status();
    return group.records.empty();  // Otherwise the changes ahead of it may be the cause.
  }
  group.rows += std::max<uint64_t>(1, prepared->rows);
  group.proposals.push_back(&proposal);
  group.prepared.push_back(*std::move(prepared));
  group.records.push_back({.position = state_.position + group.proposals.size(),
                           .version = state_.kind->version,
                           .request_id = id,
                           .digest = proposal.key.digest,
                           .change = proposal.change});
  return true;
}

absl::StatusOr<std::string> HostedMemory::Apply(const LogRecord& record,
                                                const PreparedChange& prepared) {
  absl::StatusOr<std::string> outcome = prepared.apply();
  if (outcome.ok()) state_.requests.Add({record.request_id, record.digest}, *outcome);
  state_.position = record.position;
  return outcome;
}

void HostedMemory::Publish(size_t log_bytes, absl::Duration replay_time) {
  const size_t ram_bytes = state_.Bytes();
  state_.reservation.Settle(ram_bytes);
  const std::lock_guard lock(vitals_mutex_);
  vitals_.position = state_.position;
  vitals_.ram_bytes = ram_bytes;
  vitals_.load = state_.model->Fullness();
  vitals_.log_bytes += log_bytes;
  vitals_.replay_time += replay_time;
}

// After a failed sync the kernel may have dropped the pages, so trying again proves nothing.
void HostedMemory::RefuseChanges(absl::Status why) {
  why = absl::FailedPreconditionError(absl::StrCat(
      "memory ", Quoted(identity().name),
      " refuses changes until the server restarts, because its storage failed: ", why.message()));
  LogError(why.message());
  const std::lock_guard lock(vitals_mutex_);
  vitals_.storage = std::move(why);
}

absl::StatusOr<Vitals> HostedMemory::SaveTo(ByteSink& sink) {
  InterruptibleSink interruptible(sink, closed_);
  FrameWriter frames(interruptible);
  StateWriter out(frames);
  std::unique_lock lock(change_mutex_);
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
  SDM_RETURN_IF_ERROR(
      ReplaceFile(DataDirectory::SnapshotIn(folder_), [&](ByteSink& file) -> absl::Status {
        SDM_ASSIGN_OR_RETURN(saved, SaveTo(file));
        return absl::OkStatus();
      }));
  const std::lock_guard lock(change_mutex_);
  {
    const std::lock_guard vitals_lock(vitals_mutex_);
    vitals_.log_bytes -= saved.log_bytes;
    vitals_.replay_time -= saved.replay_time;
    vitals_.snapshot_time = saved.snapshot_time;
    vitals_.snapshot_position = saved.position;
    if (log_ == nullptr || !vitals_.storage.ok()) return absl::OkStatus();
  }
  absl::Status trimmed = log_->Trim(saved.position);
  if (!trimmed.ok() && !absl::IsResourceExhausted(trimmed)) RefuseChanges(trimmed);
  return trimmed;
}

absl::Status HostedMemory::Snapshot() {
  const std::lock_guard lock(snapshot_mutex_);
  return ReplaceSnapshot();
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

void HostedMemory::Close() {
  closed_ = true;
  const std::lock_guard no_snapshot(snapshot_mutex_);
  const std::lock_guard no_commit(change_mutex_);
  log_ = nullptr;
}

}  // namespace sdm::server
