#include "server/memory/local_memory.h"

#include <fcntl.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/process/logging.h"
#include "server/storage/data_directory.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

// Only small changes gain from sharing a sync, and a small group keeps its plans' memory small.
constexpr uint64_t kMaxGroupRows = 64;

}  // namespace

struct LocalMemory::Proposal {
  RequestKey key;
  absl::string_view change;
  const IsCancelled& cancelled;
  absl::StatusOr<std::string> outcome;
};

// Changes that are prepared and will be logged together. The vectors run in step.
struct LocalMemory::Group {
  std::vector<Proposal*> proposals;
  std::vector<LogRecord> records;
  std::vector<PreparedChange> prepared;
  uint64_t rows = 0;
};

// The memory may outlive this, but Close has ended its snapshots by then.
LocalMemory::LocalMemory(const fs::path& folder, MemoryState state, const Host& host)
    : memory_(std::make_shared<HostedMemory>(folder, std::move(state), host.clock,
                                             [this](uint64_t position) { return Trim(position); })),
      log_(host.new_log(folder)) {}

absl::StatusOr<std::shared_ptr<LocalMemory>> LocalMemory::Create(const fs::path& folder,
                                                                 MemoryState state,
                                                                 const Host& host) {
  const uint64_t position = state.position;
  std::shared_ptr<LocalMemory> local(new LocalMemory(folder, std::move(state), host));
  SDM_RETURN_IF_ERROR(CreateFolder(folder));
  SDM_RETURN_IF_ERROR(local->log_->Create(position));
  SDM_RETURN_IF_ERROR(local->memory_->Snapshot());  // Syncs the folder too.
  return local;
}

absl::StatusOr<std::shared_ptr<LocalMemory>> LocalMemory::Open(const fs::path& folder,
                                                               const Host& host) {
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(DataDirectory::SnapshotIn(folder), O_RDONLY));
  SnapshotReader reader(*file);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  SDM_ASSIGN_OR_RETURN(MemoryState state, reader.ReadState(header, host));
  std::shared_ptr<LocalMemory> local(new LocalMemory(folder, std::move(state), host));
  SDM_RETURN_IF_ERROR(local->log_->Replay(
      header.position, [&](const LogRecord& record) { return local->Replay(record); }));
  Discard(TemporaryPath(DataDirectory::SnapshotIn(folder)));
  return local;
}

absl::Status LocalMemory::Replay(const LogRecord& record) {
  absl::StatusOr<std::string> outcome;
  SDM_RETURN_IF_ERROR(memory_->Follow(record, outcome));
  if (!outcome.ok()) {
    LogWarning(absl::StrCat("memory ", Quoted(memory_->identity().name), ", log record ",
                            record.position, " was refused: ", outcome.status().message()));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> LocalMemory::Change(const RequestKey& key, absl::string_view change,
                                                const IsCancelled& cancelled) {
  Proposal proposal{.key = key,
                    .change = change,
                    .cancelled = cancelled,
                    .outcome = absl::InternalError("unanswered")};
  commits_.Submit(proposal, [this](std::span<Proposal* const> waiting) { return Commit(waiting); });
  return std::move(proposal.outcome);
}

size_t LocalMemory::Commit(std::span<Proposal* const> waiting) {
  Writer writer(*memory_);
  Group group;
  size_t answered = 0;
  while (answered < waiting.size() && group.rows < kMaxGroupRows &&
         Admit(writer, *waiting[answered], group)) {
    ++answered;
  }
  if (group.records.empty()) return answered;

  const absl::Status logged = log_->Append(group.records);
  NoteResult(writer, logged);
  std::vector<absl::StatusOr<std::string>> outcomes;
  if (logged.ok()) outcomes = writer.Apply(group.records, group.prepared);
  for (size_t i = 0; i < group.proposals.size(); ++i) {
    group.proposals[i]->outcome = logged.ok() ? std::move(outcomes[i]) : logged;
  }
  return answered;
}

bool LocalMemory::Admit(Writer& writer, Proposal& proposal, Group& group) {
  if (proposal.cancelled()) {
    proposal.outcome = CallerLeftError();
    return true;
  }
  const absl::string_view id = proposal.key.id;
  if (!id.empty() && std::ranges::count(group.records, id, &LogRecord::request_id) > 0)
    return false;
  const absl::StatusOr<std::optional<std::string>> earlier = memory_->FindOutcome(proposal.key);
  if (earlier.ok() && earlier->has_value()) {
    proposal.outcome = **earlier;
    return true;
  }

  absl::StatusOr<PreparedChange> prepared = [&]() -> absl::StatusOr<PreparedChange> {
    SDM_RETURN_IF_ERROR(earlier.status());
    if (memory_->closed()) {
      return absl::NotFoundError(
          absl::StrCat("memory ", Quoted(memory_->identity().name), " was deleted"));
    }
    SDM_RETURN_IF_ERROR(memory_->vitals().storage);
    SDM_ASSIGN_OR_RETURN(PreparedChange change, writer.Prepare(proposal.change, group.rows));
    SDM_RETURN_IF_ERROR(writer.Reserve(change));
    return change;
  }();
  if (!prepared.ok()) {
    proposal.outcome = prepared.status();
    return group.records.empty();  // Otherwise the changes ahead of it may be the cause.
  }
  group.rows += std::max<uint64_t>(1, prepared->rows);
  group.proposals.push_back(&proposal);
  group.prepared.push_back(*std::move(prepared));
  group.records.push_back(writer.NextRecord(group.records.size(), proposal.key, proposal.change));
  return true;
}

absl::Status LocalMemory::Trim(uint64_t position) {
  Writer writer(*memory_);
  if (!memory_->vitals().storage.ok()) return absl::OkStatus();
  absl::Status trimmed = log_->Trim(position);
  NoteResult(writer, trimmed);
  return trimmed;
}

// After a failed sync the kernel may have dropped the pages, so trying again proves nothing.
void LocalMemory::NoteResult(Writer& writer, const absl::Status& logged) {
  if (logged.ok() || absl::IsResourceExhausted(logged)) return;
  const std::string why = absl::StrCat(
      "memory ", Quoted(memory_->identity().name),
      " refuses changes until the server restarts, because its storage failed: ", logged.message());
  LogError(why);
  writer.NoteStorageFailure(absl::FailedPreconditionError(why));
}

void LocalMemory::Close() {
  memory_->Close();
  const Writer no_commit(*memory_);
  log_->CloseFiles();
}

}  // namespace sdm::server
