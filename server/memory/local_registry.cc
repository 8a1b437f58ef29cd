#include "server/memory/local_registry.h"

#include <malloc.h>

#include <algorithm>
#include <cassert>
#include <list>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr std::chrono::seconds kNameLockTimeout(10);

absl::Status NameBusyError(absl::string_view name) {
  return absl::UnavailableError(absl::StrCat(
      "another call is still creating, renaming or deleting ", Quoted(name), "; try again"));
}

}  // namespace

LocalRegistry::LocalRegistry(DataDirectory directory, const Host& host, const Limits& limits)
    : directory_(std::move(directory)),
      host_(host),
      limits_(limits),
      snapshotter_([this] { return Hosted(); }, {limits.snapshot_log_bytes}, host.clock) {}

absl::StatusOr<std::unique_ptr<LocalRegistry>> LocalRegistry::Open(DataDirectory directory,
                                                                   const Host& host,
                                                                   const Limits& limits) {
  auto registry = absl::WrapUnique(new LocalRegistry(std::move(directory), host, limits));
  SDM_RETURN_IF_ERROR(registry->Recover());
  registry->snapshotter_.Start();
  registry->file_closer_.Start(absl::Seconds(2),
                               [self = registry.get()] { self->CloseIdleFiles(); });
  return registry;
}

absl::Status LocalRegistry::Recover() {
  SDM_ASSIGN_OR_RETURN(catalogue_, Catalogue::Open(directory_, host_, catalogue_budget_));
  const auto catalogue = catalogue_->memory()->Read<Catalogue>();
  std::set<std::string> listed_ids;
  std::vector<Identity> listed;
  for (const auto& [name, identity] : catalogue->by_name()) listed.push_back(identity);
  std::vector<absl::StatusOr<std::shared_ptr<LocalMemory>>> memories(listed.size());
  host_.pool.ParallelFor(listed.size(), [&](size_t i) { memories[i] = Load(listed[i]); });
  for (size_t i = 0; i < listed.size(); ++i) {
    const Identity& identity = listed[i];
    listed_ids.insert(identity.id);
    // What it lacked may have been held by another that did not fit either.
    auto memory = absl::IsResourceExhausted(memories[i].status()) ? Load(identity) : memories[i];
    if (!memory.ok()) {
      memory =
          absl::Status(absl::IsDataLoss(memory.status()) ? absl::StatusCode::kDataLoss
                                                         : absl::StatusCode::kFailedPrecondition,
                       absl::StrCat("memory ", Quoted(identity.name),
                                    " is set aside, with its files untouched in memories/",
                                    identity.id, ": ", memory.status().message()));
      LogError(memory.status().message());
    }
    Add(identity, std::move(memory));
  }
  SDM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, directory_.MemoryIds());
  for (const std::string& id : ids) {
    if (listed_ids.contains(id)) continue;
    if (directory_.IsLeftover(id)) {
      directory_.RemoveMemory(id);
    } else {
      LogWarning(absl::StrCat("memories/", id, " is not in the catalogue, and is left as it is"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<LocalMemory>> LocalRegistry::Load(const Identity& identity) const {
  directory_.MarkSettled(identity.id);
  SDM_ASSIGN_OR_RETURN(auto local, LocalMemory::Open(directory_.memories() / identity.id, host_));
  if (local->memory()->id() == identity.id) return local;
  return absl::DataLossError("its folder holds another memory's snapshot");
}

Listing LocalRegistry::Add(const Identity& identity,
                           absl::StatusOr<std::shared_ptr<LocalMemory>> local) {
  if (local.ok()) (*local)->memory()->SetName(identity.name);
  const MutexLock lock(mutex_);
  if (!local.ok()) return listings_[identity.name] = {identity, local.status()};
  assert(!loaded_.contains(identity.id));
  const LocalMemory& added = *(loaded_[identity.id] = *std::move(local));
  return listings_[identity.name] = {identity, added.memory()};
}

LocalRegistry::~LocalRegistry() {
  if (catalogue_ != nullptr) snapshotter_.Finish();
}

Snapshotter::Memories LocalRegistry::Hosted() const {
  Snapshotter::Memories memories = {catalogue_->memory()};
  const MutexLock lock(mutex_);
  for (const auto& [id, local] : loaded_) memories.emplace_back(local->memory());
  return memories;
}

void LocalRegistry::CloseIdleFiles() {
  catalogue_->CloseFilesIfIdle();
  for (const std::weak_ptr<HostedMemory>& hosted : Hosted()) {
    const std::shared_ptr<HostedMemory> memory = hosted.lock();
    if (const auto local = memory ? FindLoaded(memory->id()) : nullptr) local->CloseFilesIfIdle();
  }
}

std::shared_ptr<LocalMemory> LocalRegistry::FindLoaded(const std::string& id) const {
  const MutexLock lock(mutex_);
  const auto found = loaded_.find(id);
  return found == loaded_.end() ? nullptr : found->second;
}

absl::StatusOr<Listing> LocalRegistry::Find(absl::string_view name, absl::string_view id) const {
  SDM_RETURN_IF_ERROR(CheckName(name));
  const MutexLock lock(mutex_);
  const auto found = listings_.find(std::string(name));
  if (found == listings_.end()) return NoSuchMemoryError(name);
  SDM_RETURN_IF_ERROR(CheckId(found->second.identity, id));
  return found->second;
}

std::vector<Listing> LocalRegistry::List(absl::string_view after_name, size_t count) const {
  std::vector<Listing> page;
  const MutexLock lock(mutex_);
  for (auto it = listings_.upper_bound(std::string(after_name));
       it != listings_.end() && page.size() < count; ++it) {
    page.push_back(it->second);
  }
  return page;
}

absl::Status LocalRegistry::CheckRoomFor(absl::string_view name) const {
  SDM_RETURN_IF_ERROR(CheckName(name));
  const MutexLock lock(mutex_);
  if (listings_.contains(std::string(name))) return NameTakenError(name);
  size_t count = listings_.size();  // With those that are being created.
  for (const std::string& other : name_locks_.Held()) {
    if (other != name && !listings_.contains(other)) ++count;
  }
  return CheckCount(count, limits_.max_memories);
}

absl::Status LocalRegistry::CheckCreate(absl::string_view name, size_t bytes) const {
  SDM_RETURN_IF_ERROR(CheckRoomFor(name));
  return Reservation(host_.budget).Grow(bytes);
}

absl::StatusOr<Listing> LocalRegistry::Create(absl::string_view name, const RequestKey& key,
                                              IfTaken if_taken, Builder build) {
  const KeyLocks::Lock name_lock(name_locks_, name, kNameLockTimeout);
  if (!name_lock) return NameBusyError(name);
  SDM_ASSIGN_OR_RETURN(const auto earlier, catalogue_->memory()->FindOutcome(key));
  if (earlier) {
    const Identity identity = Catalogue::ParseOutcome(*earlier);
    return Find(identity.name, identity.id).value_or(Listing{identity, NoSuchMemoryError(name)});
  }
  std::optional<Identity> replaced;
  if (const auto holder = Find(name); holder.ok() && if_taken == IfTaken::kReplace) {
    replaced = holder->identity;
  } else {
    SDM_RETURN_IF_ERROR(CheckRoomFor(name));
  }
  SDM_RETURN_IF_ERROR(catalogue_->memory()->vitals().storage);

  SDM_ASSIGN_OR_RETURN(MemoryState state, build());
  const Identity identity{std::string(name), RandomId(), std::string(state.kind->name),
                          absl::FromUnixMicros(absl::ToUnixMicros(host_.clock.Now()))};
  state.identity = identity;
  absl::StatusOr<std::shared_ptr<LocalMemory>> local = Store(std::move(state), key, replaced);
  if (!local.ok()) {
    // If the catalogue's log failed, it may hold the change. The next start will know.
    if (catalogue_->memory()->vitals().storage.ok()) {
      directory_.RemoveMemory(identity.id);
      if (replaced) directory_.MarkSettled(replaced->id);
    }
    return local.status();
  }
  directory_.MarkSettled(identity.id);
  LogInfo(absl::StrCat("created ", identity.kind, " memory ", Quoted(name), ", id ", identity.id,
                       replaced ? ", in place of id " + replaced->id : ""));
  Listing listing = Add(identity, std::move(local));
  if (replaced) Destroy(replaced->id);
  return listing;
}

absl::StatusOr<std::shared_ptr<LocalMemory>> LocalRegistry::Store(
    MemoryState state, const RequestKey& key, const std::optional<Identity>& replaced) {
  const Identity identity = state.identity;
  SDM_RETURN_IF_ERROR(directory_.MarkUnsettled(identity.id));
  SDM_ASSIGN_OR_RETURN(
      std::shared_ptr<LocalMemory> local,
      LocalMemory::Create(directory_.memories() / identity.id, std::move(state), host_));
  if (replaced) directory_.MarkUnsettled(replaced->id).IgnoreError();  // As for a delete.
  SDM_RETURN_IF_ERROR(Commit(*catalogue_, key, Catalogue::Change(replaced, identity)).status());
  return local;
}

absl::Status LocalRegistry::Rename(absl::string_view name, absl::string_view id,
                                   absl::string_view new_name, const RequestKey& key) {
  std::list<KeyLocks::Lock> locks;  // Taken in order, so that two renames cannot deadlock.
  for (const absl::string_view each : std::set{name, new_name}) {
    if (!locks.emplace_back(name_locks_, each, kNameLockTimeout)) return NameBusyError(each);
  }
  SDM_ASSIGN_OR_RETURN(const auto earlier, catalogue_->memory()->FindOutcome(key));
  if (earlier) return absl::OkStatus();
  SDM_ASSIGN_OR_RETURN(const Listing old, Find(name, id));
  SDM_RETURN_IF_ERROR(CheckName(new_name));
  if (Find(new_name).ok()) return NameTakenError(new_name);

  Listing renamed = old;
  renamed.identity.name = std::string(new_name);
  const std::string change = Catalogue::Change(old.identity, renamed.identity);
  absl::Status status = directory_.NoteName(old.identity.id, new_name);
  if (status.ok()) status = Commit(*catalogue_, key, change).status();
  if (!status.ok()) {
    directory_.NoteName(old.identity.id, name).IgnoreError();
    return status;
  }
  LogInfo(absl::StrCat("renamed memory ", Quoted(name), " to ", Quoted(new_name)));
  const MutexLock lock(mutex_);
  if (renamed.memory.ok()) (*renamed.memory)->SetName(renamed.identity.name);
  listings_.erase(old.identity.name);
  listings_[renamed.identity.name] = renamed;
  return absl::OkStatus();
}

// A delete is the way out of a full disk, so it must work on one.
absl::Status LocalRegistry::LogRemoval(const Identity& identity, const RequestKey& key) {
  directory_.MarkUnsettled(identity.id).IgnoreError();  // Without it, a crash only wastes space.
  const std::string removal = Catalogue::Change(identity, std::nullopt);
  absl::Status status = Commit(*catalogue_, key, removal).status();
  if (absl::IsResourceExhausted(status)) {
    directory_.ReleaseSpareSpace();
    status = Commit(*catalogue_, key, removal).status();
  }
  return status;
}

absl::Status LocalRegistry::Delete(absl::string_view name, absl::string_view id,
                                   absl::string_view request_id) {
  const RequestKey key = DeleteKey(name, id, request_id);
  const KeyLocks::Lock name_lock(name_locks_, name, kNameLockTimeout);
  if (!name_lock) return NameBusyError(name);
  SDM_ASSIGN_OR_RETURN(const auto earlier, catalogue_->memory()->FindOutcome(key));
  if (earlier) return absl::OkStatus();
  Identity identity;
  {  // The listing must not keep the memory in RAM.
    SDM_ASSIGN_OR_RETURN(const Listing listing, Find(name, id));
    identity = listing.identity;
    SDM_RETURN_IF_ERROR(LogRemoval(identity, key));
    const MutexLock lock(mutex_);
    listings_.erase(identity.name);
  }
  Destroy(identity.id);
  directory_.HoldSpareSpace();
  LogInfo(absl::StrCat("deleted memory ", Quoted(name), ", id ", identity.id));
  return absl::OkStatus();
}

void LocalRegistry::Destroy(const std::string& id) {
  mutex_.lock();
  auto removed = loaded_.extract(id);
  mutex_.unlock();
  if (removed) removed.mapped()->Close();
  removed = {};
  directory_.RemoveMemory(id);
  malloc_trim(0);
}

absl::StatusOr<std::string> LocalRegistry::Change(HostedMemory& memory, const RequestKey& key,
                                                  absl::string_view change,
                                                  const IsCancelled& cancelled) {
  if (const std::shared_ptr<LocalMemory> local = FindLoaded(memory.id())) {
    absl::StatusOr<std::string> outcome = Commit(*local, key, change, cancelled);
    if (!absl::IsNotFound(outcome.status()) || !memory.closed()) return outcome;
  }
  const std::string name = memory.identity().name;
  return Find(name).ok() ? ReplacedError(name) : NoSuchMemoryError(name);
}

absl::StatusOr<std::string> LocalRegistry::Commit(LocalMemory& local, const RequestKey& key,
                                                  absl::string_view change,
                                                  const IsCancelled& cancelled) {
  absl::StatusOr<std::string> outcome = local.Change(key, change, cancelled);
  snapshotter_.Notice(*local.memory());
  return outcome;
}

}  // namespace sdm::server
