#include "server/cluster/replicas/replicas.h"

#include <fcntl.h>
#include <malloc.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/random_id.h"
#include "server/binary/fixed_model.h"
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

}  // namespace

class Replicas::Claim {
 public:
  Claim(Replicas& replicas, std::string id) : replicas_(replicas), id_(std::move(id)) {
    const std::lock_guard lock(replicas_.mutex_);
    held_ = replicas_.claimed_.insert(id_).second;
  }

  ~Claim() {
    const std::lock_guard lock(replicas_.mutex_);
    if (held_) replicas_.claimed_.erase(id_);
  }

  absl::Status status() const {
    return held_ ? absl::OkStatus() : absl::UnavailableError("the replica is on its way already");
  }

 private:
  Replicas& replicas_;
  const std::string id_;
  bool held_;
};

std::shared_ptr<Replica> Replicas::Find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = replicas_.find(id);
  return found == replicas_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<Replica>> Replicas::All() const {
  std::vector<std::shared_ptr<Replica>> all;
  const std::lock_guard lock(mutex_);
  all.reserve(replicas_.size());
  for (const auto& [id, replica] : replicas_) all.push_back(replica);
  return all;
}

bool Replicas::IsArriving(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return claimed_.contains(id);
}

absl::StatusOr<std::shared_ptr<Replica>> Replicas::Serving(const wire::Entry& entry) const {
  std::shared_ptr<Replica> replica = Find(entry.id());
  absl::Status problem;
  if (replica == nullptr) {
    const std::lock_guard lock(mutex_);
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

absl::StatusOr<MemoryState> Replicas::Read(const wire::Entry& entry, SnapshotReader& reader,
                                           const SnapshotHeader& header, bool whole) const {
  if (!whole && header.identity.id != entry.id())
    return absl::DataLossError("the snapshot is another memory's");
  if (!entry.split()) return reader.ReadState(header, host_);
  const Share share{members_.self().shard(), members_.shards()};
  return reader.ReadState(header, host_, [&](const Kind& /*kind*/, StateReader& in) {
    return FixedModel::LoadPart(in, header.kind_version, share, host_.pool);
  });
}

void Replicas::Serve(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory,
                     uint32_t kind_version) {
  auto replica = std::make_shared<Replica>(entry, std::move(memory), kind_version, store_, members_,
                                           log_budget_);
  const std::lock_guard lock(mutex_);
  replicas_[entry.id()] = std::move(replica);
  problems_.erase(entry.id());
}

absl::Status Replicas::SaveAndServe(const wire::Entry& entry, MemoryState state) {
  const fs::path folder = FolderOf(entry.id());
  const uint32_t kind_version = state.kind->version;
  state.identity = IdentityOf(entry);
  auto memory = std::make_shared<HostedMemory>(folder, std::move(state));
  SDM_RETURN_IF_ERROR(CreateFolder(folder));
  SDM_RETURN_IF_ERROR(memory->Snapshot());
  SDM_RETURN_IF_ERROR(
      WriteLineages(folder, entry.lineage()));  // Last: it vouches for the snapshot.
  Serve(entry, std::move(memory), kind_version);
  return absl::OkStatus();
}

void Replicas::Unload(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto removed = replicas_.extract(id);
  lock.unlock();
  if (removed) removed.mapped()->memory()->Close();
}

absl::Status Replicas::Install(const wire::Entry& entry, MemoryState state) {
  const Claim claim(*this, entry.id());
  SDM_RETURN_IF_ERROR(claim.status());
  return SaveAndServe(entry, std::move(state));
}

absl::Status Replicas::Install(const wire::Entry& entry, ByteSource& snapshot) {
  const Claim claim(*this, entry.id());
  SDM_RETURN_IF_ERROR(claim.status());
  if (Find(entry.id()) != nullptr) return absl::OkStatus();  // The call was held up for long.
  SnapshotReader reader(snapshot);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, reader, header, /*whole=*/true));
  return SaveAndServe(entry, std::move(state));
}

absl::Status Replicas::Load(const wire::Listed& listed) {
  const wire::Entry& entry = listed.entry();
  const fs::path folder = FolderOf(entry.id());
  SDM_ASSIGN_OR_RETURN(const auto file, File::Open(DataDirectory::SnapshotIn(folder), O_RDONLY));
  SnapshotReader reader(*file);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  if (header.position < entry.floor())
    return absl::FailedPreconditionError("its snapshot is older than the log");
  if (header.position > listed.head().position())
    return absl::OutOfRangeError("its snapshot is newer than the log, so etcd has lost changes");
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, reader, header, /*whole=*/false));
  const uint32_t kind_version = state.kind->version;
  Serve(entry, std::make_shared<HostedMemory>(folder, std::move(state), header.time), kind_version);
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
  SnapshotReader reader(source);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  SDM_ASSIGN_OR_RETURN(MemoryState state, Read(entry, reader, header, /*whole=*/false));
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
  const Claim claim(*this, entry.id());
  SDM_RETURN_IF_ERROR(claim.status());
  // Read under the claim, so that no snapshot here can be newer.
  SDM_ASSIGN_OR_RETURN(const wire::Listed listed, store_.Find(entry.name()));
  if (listed.entry().id() != entry.id() || Serving(listed.entry()).ok()) return absl::OkStatus();
  Unload(entry.id());
  absl::Status status = Fetch(listed, announced);
  if (status.ok()) return status;
  Unload(entry.id());
  const std::lock_guard lock(mutex_);
  if (announced && std::exchange(problems_[entry.id()], status) != status) {
    LogError(absl::StrCat("not serving ", Quoted(entry.name()), ": ", status.message()));
  }
  return status;
}

void Replicas::Sweep() {
  const std::lock_guard one_sweep(sweep_mutex_);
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
    const Claim claim(*this, id);
    if (!claim.status().ok()) continue;
    Unload(id);
    Discard(FolderOf(id));
    const std::lock_guard lock(mutex_);
    problems_.erase(id);
  }
  malloc_trim(0);
}

}  // namespace sdm::server::cluster
