#include "server/memory/catalogue.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/status_macros.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

constexpr char kAdd = '+';
constexpr char kRemove = '-';
constexpr size_t kEntryBytes = 512;

constexpr Kind kCatalogueKind{.name = "catalogue", .version = 1, .load = Catalogue::Load};
constexpr const Kind* kOnlyCatalogues[] = {&kCatalogueKind};

std::string Encode(char operation, const Identity& identity) {
  StringSink sink;
  StateWriter out(sink);
  out.Put<char>(operation);
  identity.Save(out);
  return std::move(sink.bytes());
}

// From the memory's own snapshot. One that cannot be read keeps its folder, under its id as a name.
Identity FindIdentity(const DataDirectory& directory, const std::string& id) {
  if (const auto file = File::Open(DataDirectory::SnapshotIn(directory.memories() / id), O_RDONLY);
      file.ok()) {
    const absl::StatusOr<SnapshotHeader> header = SnapshotReader(**file).ReadHeader();
    if (header.ok() && header->identity.id == id) return header->identity;
  }
  return {.name = id, .id = id, .create_time = absl::Now()};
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
                                                             const Host& host) {
  const fs::path folder = directory.catalogue();
  std::error_code error;
  if (!fs::exists(folder, error) && !error) {
    auto catalogue = std::make_unique<Catalogue>();
    SDM_ASSIGN_OR_RETURN(const std::vector<std::string> ids, directory.MemoryIds());
    for (const std::string& id : ids) {
      Identity identity = FindIdentity(directory, id);
      if (catalogue->by_name_.contains(identity.name)) identity.name = id;
      LogWarning(absl::StrCat("there is no catalogue; found memory ", Quoted(identity.name)));
      catalogue->by_name_[identity.name] = identity;
    }
    Discard(TemporaryPath(folder));
    MemoryState state{.identity = {"catalogue", "catalogue", "catalogue", absl::Now()},
                      .kind = &kCatalogueKind,
                      .model = std::move(catalogue),
                      .reservation = Reservation(host.budget)};
    SDM_RETURN_IF_ERROR(LocalMemory::Create(TemporaryPath(folder), std::move(state)).status());
    SDM_RETURN_IF_ERROR(RenameDurably(TemporaryPath(folder), folder));
  }
  auto opened = LocalMemory::Open(folder, {kOnlyCatalogues, host.pool, host.budget});
  if (absl::IsDataLoss(opened.status())) {
    return absl::DataLossError(absl::StrCat(
        "the catalogue is damaged: ", opened.status().message(), ". Move ", folder.string(),
        " elsewhere, and the next start rebuilds it from the memories' folders"));
  }
  return opened;
}

std::string Catalogue::Addition(const Identity& identity) { return Encode(kAdd, identity); }
std::string Catalogue::Removal(const Identity& identity) { return Encode(kRemove, identity); }

Identity Catalogue::ParseOutcome(absl::string_view outcome) {
  StringSource source(outcome);
  StateReader in(source);
  return Identity::Load(in);
}

absl::StatusOr<PreparedChange> Catalogue::Prepare(absl::string_view change,
                                                  uint64_t /*rows_ahead*/) {
  const auto apply = [this, change]() -> absl::StatusOr<std::string> {
    const Identity identity = ParseOutcome(change.substr(1));
    const auto found = by_name_.find(identity.name);
    if (change[0] == kAdd) {
      if (found != by_name_.end()) return NameTakenError(identity.name);
      by_name_[identity.name] = identity;
    } else {
      if (found == by_name_.end() || found->second.id != identity.id) {
        return NoSuchMemoryError(identity.name);
      }
      by_name_.erase(found);
    }
    return std::string(change.substr(1));
  };
  return PreparedChange{.rows = 1, .apply = apply};
}

size_t Catalogue::Bytes() const { return by_name_.size() * kEntryBytes; }

std::function<void()> Catalogue::BeginSave(StateWriter& out) {
  return SaveThroughCopy(out, [this](StateWriter& copy) {
    copy.Put<uint64_t>(by_name_.size());
    for (const auto& [name, identity] : by_name_) identity.Save(copy);
  });
}

absl::StatusOr<std::unique_ptr<Model>> Catalogue::Load(StateReader& in, ThreadPool& /*pool*/) {
  auto catalogue = std::make_unique<Catalogue>();
  for (size_t left = in.GetSize(UINT32_MAX, kEntryBytes); left > 0 && in.ok(); --left) {
    const Identity identity = Identity::Load(in);
    catalogue->by_name_[identity.name] = identity;
  }
  return catalogue;
}

}  // namespace sdm::server
