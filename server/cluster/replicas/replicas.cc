#include "server/cluster/replicas/replicas.h"

#include <fcntl.h>
#include <malloc.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/process/logging.h"
#include "server/storage/chunks.h"
#include "server/storage/data_directory.h"

namespace sdm::server::cluster {
namespace {

namespace fs = std::filesystem;

constexpr char kLineageFile[] = "lineage";

// The file names the lineages that the snapshot belongs to.
std::string ReadLineages(const fs::path& folder) {
  return ReadTextFile(folder / kLineageFile).value_or("");
}

absl::Status WriteLineages(const fs::path& folder, const std::string& lineages) {
  if (lineages.empty()) return absl::OkStatus();
  return ReplaceFile(folder / kLineageFile, [&](ByteSink& file) { return file.Append(lineages); });
}

absl::Status ArithmeticError(const wire::Entry& entry, const wire::Member& self) {
  return absl::FailedPreconditionError(absl::StrCat("it is computed by ", entry.arithmetic(),
                                                    ", and this server is ", self.arithmetic(),
                                                    ", whose floating-point results could differ"));
}

absl::Status BusyError() { return absl::UnavailableError("the replica is on its way already"); }

absl::Status CheckIsOf(const wire::Entry& entry, const SnapshotHeader& header) {
  if (header.identity.id == entry.id()) return absl::OkStatus();
  return absl::DataLossError("the snapshot is another memory's");
}

}  // namespace

std::shared_ptr<Replica> Replicas::Find(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto found = replicas_.find(id);
  return found == replicas_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Replica>> Replicas::All() const {
  std::vector<std::shared_ptr<Replica>> all;
  const MutexLock lock(mutex_);
  all.reserve(replicas_.size());
  for (const auto& [id, replica] : replicas_) all.push_back(replica);
  return all;
}

absl::StatusOr<std::shared_ptr<Replica>> Replicas::Serving(const wire::Entry& entry) const {
  std::shared_ptr<Replica> replica = Find(entry.id());
  absl::Status problem;
  if (replica == nullptr) {
    const MutexLock lock(mutex_);
    const auto found = problems_.find(entry.id());
    problem = found == problems_.end() ? absl::UnknownError("it has no copy yet") : found->second;
  } else if (replica->entry().lineage() != entry.lineage()) {
    problem = absl::UnknownError("another replica has taken the memory over");
  } else if (replica->memory()->vitals().position < entry.floor()) {
    problem = absl::UnknownError("it has fallen behind the log");
  } else {
    problem = replica->problem();
  }
  if (problem.ok()) return replica;
  return absl::UnavailableError(
      absl::StrCat("it does not serve ", Quoted(entry.name()), ": ", problem.message()));
}

absl::StatusOr<std::shared_ptr<Replica>> Replicas::Serving(const wire::Entry& entry,
                                                           uint32_t shard) const {
  if (shard != members_.self().shard()) return absl::UnavailableError("it is of another shard now");
  return Serving(entry);
}

std::shared_ptr<Replica> Replicas::Survey(const wire::Entry& entry,
                                          wire::SurveyResponse::Report& report) const {
  // Asked first, so that a replica that arrives meanwhile is seen in one of the two states.
  if (folder_locks_.Held().contains(entry.id())) report.set_needs_log_after(0);
  const absl::StatusOr<std::shared_ptr<Replica>> replica = Serving(entry);
  if (!replica.ok()) {
    report.set_problem(std::string(replica.status().message()));
    return nullptr;
  }
  // A replica that cannot save holds no log back.
  if (const Vitals vitals = (*replica)->memory()->vitals(); !vitals.snapshot_failed) {
    report.set_needs_log_after(vitals.snapshot_position);
    report.set_saved(true);
  }
  return *replica;
}

absl::StatusOr<MemoryState> Replicas::Read(
    const wire::Entry& entry, ByteSource& snapshot,
    absl::FunctionRef<absl::Status(const SnapshotHeader&)> check) const {
  SnapshotReader reader(snapshot);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  SDM_RETURN_IF_ERROR(check(header));
  return reader.ReadState(header, host_, entry.split() ? load_part_ : nullptr);
}

void Replicas::Serve(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory) {
  auto replica = std::make_shared<Replica>(entry, std::move(memory), store_, members_, log_budget_);
  const MutexLock lock(mutex_);
  replicas_[entry.id()] = std::move(replica);
  problems_.erase(entry.id());
}

absl::Status Replicas::SaveAndServe(const wire::Entry& entry, MemoryState state) {
  const fs::path folder = FolderOf(entry.id());
  state.identity = IdentityOf(entry);
  auto memory = std::make_shared<HostedMemory>(folder, std::move(state), clock());
  SDM_RETURN_IF_ERROR(CreateFolder(folder));
  SDM_RETURN_IF_ERROR(memory->Snapshot());
  // Last, because it says which lineage the snapshot is of.
  SDM_RETURN_IF_ERROR(WriteLineages(folder, entry.lineage()));
  Serve(entry, std::move(memory));
  return absl::OkStatus();
}

void Replicas::Unload(const std::string& id) {
  mutex_.lock();
  const auto removed = replicas_.extract(id);
  mutex_.unlock();
  if (removed) removed.mapped()->memory()->Close();
}

absl::Status Replicas::Install(const wire::Entry& entry, MemoryState state) {
  const KeyLocks::Lock folder_lock(folder_locks_, entry.id());
  if (!folder_lock) return BusyError();
  return SaveAndServe(entry, std::move(state));
}

absl::Status Replicas::Install(const wire::Entry& entry, ByteSource& snapshot) {
  const KeyLocks::Lock folder_lock(folder_locks_, entry.id());
  if (!folder_lock) return BusyError();
  if (Find(entry.id()) != nullptr) return absl::OkStatus();  // The call was held up for long.
  const auto of_any_memory = [](const SnapshotHeader&) { return absl::OkStatus(); };  // A restore.
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, snapshot, of_any_memory));
  return SaveAndServe(entry, std::move(state));
}

absl::Status Replicas::Load(const wire::Listed& listed) {
  const wire::Entry& entry = listed.entry();
  const fs::path folder = FolderOf(entry.id());
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(DataDirectory::SnapshotIn(folder), O_RDONLY));
  const auto fits_log = [&](const SnapshotHeader& header) {
    if (header.position < entry.floor())
      return absl::FailedPreconditionError("its snapshot is older than the log");
    if (header.position > listed.head().position())
      return absl::OutOfRangeError("its snapshot is newer than the log, so etcd has lost changes");
    return CheckIsOf(entry, header);
  };
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, *file, fits_log));
  Serve(entry, std::make_shared<HostedMemory>(folder, std::move(state), clock()));
  return absl::OkStatus();
}

absl::Status Replicas::Copy(const wire::Entry& entry, const wire::Member& sibling) {
  wire::CopyRequest request;
  request.set_name(entry.name());
  *request.mutable_entry() = entry;
  request.set_shard(sibling.shard());
  const std::unique_ptr<Stream> stream = members_.Open(sibling, request);
  stream->EndWrites();
  ChunkSource source([&]() -> absl::StatusOr<std::string> {
    wire::Bytes chunk;
    SDM_RETURN_IF_ERROR(stream->Read(chunk).status());
    return std::move(*chunk.mutable_data());
  });
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, source, std::bind_front(CheckIsOf, entry)));
  SDM_RETURN_IF_ERROR(SaveAndServe(entry, std::move(state)));
  LogInfo(absl::StrCat("copied ", Quoted(entry.name()), " from ", sibling.address()));
  return absl::OkStatus();
}

// After an upgrade no server may be left with the memory's arithmetic. One replica then starts a
// new lineage from its own snapshot, and the others must copy that.
absl::Status Replicas::TakeOver(const wire::Listed& listed) {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, members_.FreshView());
  for (const wire::Member& member : view->members) {
    if (member.shard() == listed.entry().shard() && CanCompute(member, listed.entry())) {
      return ArithmeticError(listed.entry(), members_.self());
    }
  }
  wire::Listed taken = listed;
  wire::Entry& entry = *taken.mutable_entry();
  entry.set_arithmetic(members_.self().arithmetic());
  entry.set_lineage(RandomId());
  SDM_RETURN_IF_ERROR(Load(taken));
  // The snapshot belongs to its old lineage too, in case the entry stays as it is.
  const fs::path folder = FolderOf(entry.id());
  SDM_RETURN_IF_ERROR(WriteLineages(folder, ReadLineages(folder) + entry.lineage()));
  SDM_RETURN_IF_ERROR(store_.Replace(listed, entry));
  LogInfo(absl::StrCat("took over ", Quoted(entry.name()), " from ", listed.entry().arithmetic()));
  return absl::OkStatus();
}

absl::Status Replicas::Fetch(const wire::Listed& listed, bool announced) {
  const wire::Entry& entry = listed.entry();
  if (!CanCompute(members_.self(), entry)) {
    return announced ? TakeOver(listed) : ArithmeticError(entry, members_.self());
  }
  absl::Status loaded =
      absl::StrContains(ReadLineages(FolderOf(entry.id())), entry.lineage())
          ? Load(listed)
          : absl::FailedPreconditionError("it has no snapshot of the present lineage");
  if (loaded.ok() || !announced || absl::IsOutOfRange(loaded) || absl::IsResourceExhausted(loaded))
    return loaded;

  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Member> siblings,
                       members_.Candidates(members_.self().shard(), members_.NextTurn()));
  absl::Status copied = absl::UnavailableError("none is live");
  for (const wire::Member& sibling : siblings) {
    if (!copied.ok() && sibling.run() != members_.self().run()) copied = Copy(entry, sibling);
  }
  if (copied.ok()) return copied;
  return absl::UnavailableError(
      absl::StrCat(loaded.message(), "; and no sibling gave a copy: ", copied.message()));
}

absl::Status Replicas::Recover(const wire::Entry& entry, bool announced) {
  const KeyLocks::Lock folder_lock(folder_locks_, entry.id());
  if (!folder_lock) return BusyError();
  // Read under the lock, so that no snapshot here can be newer.
  SDM_ASSIGN_OR_RETURN(const wire::Listed listed, store_.Find(entry.name()));
  if (listed.entry().id() != entry.id() || Serving(listed.entry()).ok()) return absl::OkStatus();
  Unload(entry.id());
  absl::Status status = Fetch(listed, announced);
  if (status.ok()) return status;
  Unload(entry.id());
  const MutexLock lock(mutex_);
  if (announced && std::exchange(problems_[entry.id()], status) != status) {
    LogError(absl::StrCat("not serving ", Quoted(entry.name()), ": ", status.message()));
  }
  return status;
}

void Replicas::Sweep() {
  const MutexLock one_sweep(sweep_mutex_);
  std::set<std::string> ids;
  for (const std::shared_ptr<Replica>& replica : All()) ids.insert(replica->entry().id());
  std::error_code error;
  for (fs::directory_iterator item(folder_, error), end; item != end; item.increment(error)) {
    if (std::string name = item->path().filename(); name.size() == 32) ids.insert(std::move(name));
  }
  if (std::ranges::includes(members_.view()->ids, ids)) return;
  // An id is staged before any folder has it, so only a view read after the folders is proof.
  const absl::StatusOr<std::shared_ptr<const View>> view = members_.FreshView();
  if (!view.ok()) return;
  for (const std::string& id : ids) {
    if ((*view)->ids.contains(id)) continue;
    const KeyLocks::Lock folder_lock(folder_locks_, id);
    if (!folder_lock) continue;
    Unload(id);
    Discard(FolderOf(id));
    const MutexLock lock(mutex_);
    problems_.erase(id);
  }
  malloc_trim(0);
}

}  // namespace sdm::server::cluster
