#include "server/memory/local_registry.h"

#include <malloc.h>

#include <algorithm>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/random_id.h"
#include "common/status_macros.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"
#include "server/process/repeater.h"

namespace sdm::server {

// Makes the creates, renames and deletes of one name take turns, so that a concurrent repeat finds
// the first one's outcome.
class LocalRegistry::NameClaim {
 public:
  NameClaim(LocalRegistry& registry, absl::string_view name) : registry_(registry), name_(name) {
    std::unique_lock lock(registry_.mutex_);
    held_ = registry_.claim_released_.wait_for(lock, std::chrono::seconds(10), [this] {
      return registry_.claimed_names_.insert(name_).second;
    });
  }

  ~NameClaim() {
    if (!held_) return;
    const std::lock_guard lock(registry_.mutex_);
    registry_.claimed_names_.erase(name_);
    registry_.claim_released_.notify_all();
  }

  absl::Status status() const {
    return held_ ? absl::OkStatus()
                 : absl::UnavailableError(
                       absl::StrCat("another call is still creating, renaming or deleting ",
                                    Quoted(name_), "; try again"));
  }

 private:
  LocalRegistry& registry_;
  const std::string name_;
  bool held_;
};

LocalRegistry::LocalRegistry(DataDirectory directory, const Host& host, const Limits& limits)
    : directory_(std::move(directory)), host_(host), limits_(limits) {}

absl::StatusOr<std::unique_ptr<LocalRegistry>> LocalRegistry::Open(DataDirectory directory,
                                                                   const Host& host,
                                                                   const Limits& limits) {
  auto registry = absl::WrapUnique(new LocalRegistry(std::move(directory), host, limits));
  SDM_RETURN_IF_ERROR(registry->Recover());
  registry->snapshotter_.emplace([self = registry.get()] { return self->Hosted(); },
                                 Snapshotter::Limits{.log_bytes = limits.snapshot_log_bytes});
  registry->file_closer_ =
      Repeat(absl::Seconds(2), [self = registry.get()] { self->CloseIdleFiles(); });
  return registry;
}

absl::Status LocalRegistry::Recover() {
  SDM_ASSIGN_OR_RETURN(catalogue_,
                       Catalogue::Open(directory_, {{}, host_.pool, catalogue_budget_}));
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
  const std::lock_guard lock(mutex_);
  if (!local.ok()) return listings_[identity.name] = {identity, local.status()};
  const LocalMemory& added = *(loaded_[identity.id] = *std::move(local));
  return listings_[identity.name] = {identity, added.memory()};
}

LocalRegistry::~LocalRegistry() {
  if (snapshotter_) snapshotter_->Finish();
}

Snapshotter::Memories LocalRegistry::Hosted() const {
  Snapshotter::Memories memories = {catalogue_->memory()};
  const std::lock_guard lock(mutex_);
  for (const auto& [id, local] : loaded_) memories.emplace_back(local->memory());
  return memories;
}

void LocalRegistry::CloseIdleFiles() {
  catalogue_->CloseFilesIfIdle();
  std::unique_lock lock(mutex_);
  std::vector<std::weak_ptr<LocalMemory>> all;
  all.reserve(loaded_.size());
  for (const auto& [id, local] : loaded_) all.emplace_back(local);
  lock.unlock();
  for (const std::weak_ptr<LocalMemory>& listed : all) {
    if (const auto local = listed.lock()) local->CloseFilesIfIdle();
  }
}

absl::StatusOr<Listing> LocalRegistry::Find(absl::string_view name, absl::string_view id) const {
  SDM_RETURN_IF_ERROR(CheckName(name));
  const std::lock_guard lock(mutex_);
  const auto found = listings_.find(std::string(name));
  if (found == listings_.end()) return NoSuchMemoryError(name);
  SDM_RETURN_IF_ERROR(CheckId(found->second.identity, id));
  return found->second;
}

std::vector<Listing> LocalRegistry::List(absl::string_view after_name, size_t count) const {
  std::vector<Listing> page;
  const std::lock_guard lock(mutex_);
  for (auto it = listings_.upper_bound(std::string(after_name));
       it != listings_.end() && page.size() < count; ++it) {
    page.push_back(it->second);
  }
  return page;
}

absl::Status LocalRegistry::CheckRoomFor(absl::string_view name) const {
  SDM_RETURN_IF_ERROR(CheckName(name));
  const std::lock_guard lock(mutex_);
  if (listings_.contains(std::string(name))) return NameTakenError(name);
  const auto being_created = std::ranges::count_if(claimed_names_, [&](const std::string& other) {
    return other != name && !listings_.contains(other);
  });
  return CheckCount(listings_.size() + being_created, limits_.max_memories);
}

absl::Status LocalRegistry::CheckCreate(absl::string_view name, size_t bytes) const {
  SDM_RETURN_IF_ERROR(CheckRoomFor(name));
  return Reservation(host_.budget).Grow(bytes);
}

absl::StatusOr<Listing> LocalRegistry::Create(absl::string_view name, const RequestKey& key,
                                              IfTaken if_taken, Builder build) {
  const NameClaim claim(*this, name);
  SDM_RETURN_IF_ERROR(claim.status());
  SDM_ASSIGN_OR_RETURN(const std::optional<std::string> earlier,
                       catalogue_->memory()->FindOutcome(key));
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
                          absl::FromUnixMicros(absl::ToUnixMicros(absl::Now()))};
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
  SDM_ASSIGN_OR_RETURN(std::shared_ptr<LocalMemory> local,
                       LocalMemory::Create(directory_.memories() / identity.id, std::move(state)));
  if (replaced) directory_.MarkUnsettled(replaced->id).IgnoreError();  // As for a delete.
  const std::string change =
      replaced ? Catalogue::Exchange(*replaced, identity) : Catalogue::Addition(identity);
  SDM_RETURN_IF_ERROR(Commit(*catalogue_, key, change).status());
  return local;
}

absl::Status LocalRegistry::Rename(absl::string_view name, absl::string_view id,
                                   absl::string_view new_name, const RequestKey& key) {
  // Claimed in order, so that two renames cannot wait for each other.
  const NameClaim first(*this, std::min(name, new_name));
  SDM_RETURN_IF_ERROR(first.status());
  std::optional<NameClaim> second;
  if (name != new_name) {
    SDM_RETURN_IF_ERROR(second.emplace(*this, std::max(name, new_name)).status());
  }
  SDM_ASSIGN_OR_RETURN(const std::optional<std::string> earlier,
                       catalogue_->memory()->FindOutcome(key));
  if (earlier) return absl::OkStatus();
  SDM_ASSIGN_OR_RETURN(const Listing old, Find(name, id));
  SDM_RETURN_IF_ERROR(CheckName(new_name));
  if (Find(new_name).ok()) return NameTakenError(new_name);

  Listing renamed = old;
  renamed.identity.name = std::string(new_name);
  const std::string change = Catalogue::Exchange(old.identity, renamed.identity);
  absl::Status status = directory_.NoteName(old.identity.id, new_name);
  if (status.ok()) status = Commit(*catalogue_, key, change).status();
  if (!status.ok()) {
    directory_.NoteName(old.identity.id, name).IgnoreError();
    return status;
  }
  LogInfo(absl::StrCat("renamed memory ", Quoted(name), " to ", Quoted(new_name)));
  const std::lock_guard lock(mutex_);
  if (renamed.memory.ok()) (*renamed.memory)->SetName(renamed.identity.name);
  listings_.erase(old.identity.name);
  listings_[renamed.identity.name] = renamed;
  return absl::OkStatus();
}

// A delete is the way out of a full disk, so it must work on one.
absl::Status LocalRegistry::LogRemoval(const Identity& identity, const RequestKey& key) {
  directory_.MarkUnsettled(identity.id).IgnoreError();  // Without it, a crash only wastes space.
  const std::string removal = Catalogue::Removal(identity);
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
  const NameClaim claim(*this, name);
  SDM_RETURN_IF_ERROR(claim.status());
  SDM_ASSIGN_OR_RETURN(const std::optional<std::string> earlier,
                       catalogue_->memory()->FindOutcome(key));
  if (earlier) return absl::OkStatus();
  Identity identity;
  {  // The listing must not keep the memory in RAM.
    SDM_ASSIGN_OR_RETURN(const Listing listing, Find(name, id));
    identity = listing.identity;
    SDM_RETURN_IF_ERROR(LogRemoval(identity, key));
    const std::lock_guard lock(mutex_);
    listings_.erase(identity.name);
  }
  Destroy(identity.id);
  directory_.HoldSpareSpace();
  LogInfo(absl::StrCat("deleted memory ", Quoted(name), ", id ", identity.id));
  return absl::OkStatus();
}

void LocalRegistry::Destroy(const std::string& id) {
  std::unique_lock lock(mutex_);
  auto removed = loaded_.extract(id);
  lock.unlock();
  if (removed) removed.mapped()->Close();
  removed = {};
  directory_.RemoveMemory(id);
  malloc_trim(0);
}

absl::StatusOr<std::string> LocalRegistry::Change(HostedMemory& memory, const RequestKey& key,
                                                  absl::string_view change,
                                                  const IsCancelled& cancelled) {
  std::unique_lock lock(mutex_);
  const auto found = loaded_.find(memory.id());
  const std::shared_ptr<LocalMemory> local = found == loaded_.end() ? nullptr : found->second;
  lock.unlock();
  if (local != nullptr) {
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
  snapshotter_->Notice(*local.memory());
  return outcome;
}

}  // namespace sdm::server
