#include "server/memory/local_memory.h"

#include <fcntl.h>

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
  SDM_RETURN_IF_ERROR(local->log_->Replay(header.position, [&](const LogRecord& record) {
    absl::StatusOr<std::string> outcome = "";
    absl::Status followed = local->memory_->Follow(record, outcome);
    if (!outcome.ok()) {
      LogWarning(absl::StrCat("memory ", Quoted(header.identity.name), ", log record ",
                              record.position, " was refused: ", outcome.status().message()));
    }
    return followed;
  }));
  Discard(TemporaryPath(DataDirectory::SnapshotIn(folder)));
  return local;
}

absl::StatusOr<std::string> LocalMemory::Change(const RequestKey& key, absl::string_view change,
                                                const IsCancelled& cancelled) {
  Proposal proposal{key, change, cancelled, absl::InternalError("unanswered")};
  commits_.Submit(proposal, [this](std::span<Proposal* const> waiting) { return Commit(waiting); });
  return std::move(proposal.outcome);
}

size_t LocalMemory::Commit(std::span<Proposal* const> waiting) {
  Writer writer(*memory_);
  std::vector<Proposal*> staged;
  size_t answered = 0;
  for (; answered < waiting.size() && writer.staged_rows() < kMaxGroupRows; ++answered) {
    Proposal& proposal = *waiting[answered];
    if (proposal.cancelled()) {
      proposal.outcome = CallerLeftError();
    } else if (memory_->closed()) {
      proposal.outcome = absl::NotFoundError(
          absl::StrCat("memory ", Quoted(memory_->identity().name), " was deleted"));
    } else if (const auto earlier = writer.Stage(proposal.key, proposal.change); !earlier.ok()) {
      if (!staged.empty()) break;  // Those ahead of it may be the cause, so it tries again.
      proposal.outcome = earlier.status();
    } else if (earlier->has_value()) {
      proposal.outcome = **earlier;
    } else {
      staged.push_back(&proposal);
    }
  }
  if (staged.empty()) return answered;

  const absl::Status logged = log_->Append(writer.staged());
  NoteResult(writer, logged);
  using Outcomes = std::vector<absl::StatusOr<std::string>>;
  Outcomes outcomes = logged.ok() ? writer.Apply() : Outcomes(staged.size(), logged);
  for (size_t i = 0; i < staged.size(); ++i) staged[i]->outcome = std::move(outcomes[i]);
  return answered;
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
