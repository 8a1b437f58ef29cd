#include "server/memory/catalogue.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "server/memory/registry.h"
#include "server/migration/version_1.h"
#include "server/process/logging.h"
#include "server/storage/stored_message.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

constexpr size_t kEntryBytes = 512;

constexpr Kind kCatalogueKind{
    .name = "catalogue",
    .version = 2,
    .load = Catalogue::Load,
    .upgrade_outcome = [](absl::string_view outcome, uint32_t /*version*/) {
      return version_1::UpgradeCatalogueOutcome(outcome);
    }};
constexpr const Kind* kOnlyCatalogues[] = {&kCatalogueKind};

// From the memory's own snapshot. One that cannot be read keeps its folder, under its id as a name.
Identity FindIdentity(const DataDirectory& directory, const std::string& id, absl::Time now) {
  if (const auto file = File::Open(DataDirectory::SnapshotIn(directory.memories() / id), O_RDONLY);
      file.ok()) {
    const absl::StatusOr<SnapshotHeader> header = SnapshotReader(**file).ReadHeader();
    if (header.ok() && header->identity.id == id) return header->identity;
  }
  return {.name = id, .id = id, .create_time = now};
}

}  // namespace

absl::Status NameTakenError(absl::string_view name) {
  return absl::AlreadyExistsError(absl::StrCat("a memory named ", Quoted(name),
                                               " already exists; delete it or use another name"));
}

absl::Status NoSuchMemoryError(absl::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no memory named ", Quoted(name)));
}

absl::StatusOr<std::shared_ptr<LocalMemory>> Catalogue::Open(const DataDirectory& directory,
                                                             const Host& host, Budget& budget) {
  const Host own{kOnlyCatalogues, host.pool, budget, host.clock, host.new_log};
  const fs::path folder = directory.catalogue();
  std::error_code error;
  if (!fs::exists(folder, error) && !error) {
    auto catalogue = std::make_unique<Catalogue>();
    SDM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, directory.MemoryIds());
    for (const std::string& id : ids) {
      Identity identity = FindIdentity(directory, id, host.clock.Now());
      if (std::string name = directory.NotedName(id); CheckName(name).ok()) identity.name = name;
      if (catalogue->by_name_.contains(identity.name)) identity.name = id;
      LogWarning(absl::StrCat("there is no catalogue; found memory ", Quoted(identity.name)));
      catalogue->by_name_[identity.name] = identity;
    }
    Discard(TemporaryPath(folder));
    MemoryState state{.identity = {"catalogue", "catalogue", "catalogue", host.clock.Now()},
                      .kind = &kCatalogueKind,
                      .model = std::move(catalogue),
                      .reservation = Reservation(budget)};
    SDM_RETURN_IF_ERROR(LocalMemory::Create(TemporaryPath(folder), std::move(state), own).status());
    SDM_RETURN_IF_ERROR(RenameDurably(TemporaryPath(folder), folder));
  }
  auto opened = LocalMemory::Open(folder, own);
  if (absl::IsDataLoss(opened.status())) {
    return absl::DataLossError(absl::StrCat(
        "the catalogue is damaged: ", opened.status().message(), ". Move ", folder.string(),
        " elsewhere, and the next start rebuilds it from the memories' folders"));
  }
  return opened;
}

std::string Catalogue::Change(const std::optional<Identity>& removed,
                              const std::optional<Identity>& added) {
  stored::CatalogueChange change;
  auto* both = removed && added ? change.mutable_exchange() : nullptr;
  if (removed) *(both ? both->mutable_remove() : change.mutable_remove()) = removed->ToMessage();
  if (added) *(both ? both->mutable_add() : change.mutable_add()) = added->ToMessage();
  return change.SerializeAsString();
}

Identity Catalogue::ParseOutcome(absl::string_view outcome) {
  stored::Identity identity;
  identity.ParseFromArray(outcome.data(), static_cast<int>(outcome.size()));
  return Identity::From(identity);
}

absl::StatusOr<std::string> Catalogue::Upgrade(absl::string_view change,
                                               uint32_t /*version*/) const {
  return version_1::UpgradeCatalogueChange(change);
}

absl::StatusOr<PreparedChange> Catalogue::Prepare(absl::string_view change,
                                                  uint64_t /*rows_ahead*/) {
  SDM_ASSIGN_OR_RETURN(const auto parsed, ParseChange<stored::CatalogueChange>(change));
  const auto apply = [this, parsed] {
    if (parsed->has_add()) return Apply(nullptr, &parsed->add());
    if (parsed->has_remove()) return Apply(&parsed->remove(), nullptr);
    return Apply(&parsed->exchange().remove(), &parsed->exchange().add());
  };
  return PreparedChange{.rows = 1, .apply = apply};
}

absl::StatusOr<std::string> Catalogue::Apply(const stored::Identity* remove,
                                             const stored::Identity* add) {
  auto removed = by_name_.end();
  if (remove != nullptr) {
    removed = by_name_.find(remove->name());
    if (removed == by_name_.end() || removed->second.id != remove->id()) {
      return NoSuchMemoryError(remove->name());
    }
  }
  if (add != nullptr && by_name_.contains(add->name()) && by_name_.find(add->name()) != removed) {
    return NameTakenError(add->name());
  }
  if (remove != nullptr) by_name_.erase(removed);
  if (add != nullptr) by_name_[add->name()] = Identity::From(*add);
  return (add != nullptr ? add : remove)->SerializeAsString();
}

size_t Catalogue::Bytes() const { return by_name_.size() * kEntryBytes; }

std::function<void()> Catalogue::BeginSave(StateWriter& out) {
  out.Put<uint64_t>(by_name_.size());
  for (const auto& [name, identity] : by_name_) PutMessage(identity.ToMessage(), out);
  return [] {};
}

absl::StatusOr<std::unique_ptr<Model>> Catalogue::Load(StateReader& in, uint32_t version,
                                                       ThreadPool& /*pool*/) {
  auto catalogue = std::make_unique<Catalogue>();
  for (size_t left = in.GetSize(UINT32_MAX, kEntryBytes); left > 0 && in.ok(); --left) {
    stored::Identity identity;
    if (version == 1) {
      identity = version_1::ReadIdentity(in);
    } else {
      SDM_RETURN_IF_ERROR(GetMessage(in, identity));
    }
    catalogue->by_name_[identity.name()] = Identity::From(identity);
  }
  return catalogue;
}

}  // namespace sdm::server
