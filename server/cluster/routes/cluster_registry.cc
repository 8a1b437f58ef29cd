#include "server/cluster/routes/cluster_registry.h"

#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "server/cluster/node/creation.h"
#include "server/cluster/split/panel.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"
#include "server/storage/chunks.h"

namespace sdm::server::cluster {

absl::StatusOr<Listing> ClusterRegistry::Find(absl::string_view name, absl::string_view id) const {
  const bool routed = listed_ != nullptr && listed_->entry().name() == name;
  SDM_ASSIGN_OR_RETURN(const wire::Listed listed, routed ? *listed_ : node_.store.Find(name));
  // It was created after the router chose a route, which would take this shard's part for the
  // whole.
  if (!routed && listed.entry().split()) return NoSuchMemoryError(name);
  const Identity identity = IdentityOf(listed.entry());
  SDM_RETURN_IF_ERROR(CheckId(identity, id));
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica,
                       node_.replicas.Serving(listed.entry()));
  replica->FollowName(listed);
  SDM_RETURN_IF_ERROR(replica->CatchUp(listed.head().position()));
  return Listing{identity, replica->memory()};
}

std::vector<Listing> ClusterRegistry::List(absl::string_view after_name, size_t count) const {
  const std::shared_ptr<const View> view = node_.members.view();
  std::vector<Listing> page;
  for (auto it = view->memories.upper_bound(std::string(after_name));
       it != view->memories.end() && page.size() < count; ++it) {
    const wire::Entry& entry = it->second.entry();
    if (!HasShare(entry, node_.shard())) continue;
    const absl::StatusOr<std::shared_ptr<Replica>> replica = node_.replicas.Serving(entry);
    page.push_back(replica.ok() ? Listing{IdentityOf(entry), (*replica)->memory()}
                                : Listing{IdentityOf(entry), replica.status()});
  }
  return page;
}

absl::Status ClusterRegistry::CheckCreate(absl::string_view name, size_t bytes) const {
  SDM_RETURN_IF_ERROR(
      node_.store.CheckNew(name, {}, IfTaken::kRefuse, node_.max_memories).status());
  node_.replicas.SweepNow();
  return Reservation(node_.host.budget).Grow(bytes);
}

absl::StatusOr<Listing> ClusterRegistry::Create(absl::string_view name, const RequestKey& key,
                                                IfTaken if_taken, Builder build) {
  const auto install = [&](wire::Entry& entry) -> absl::Status {
    SDM_ASSIGN_OR_RETURN(MemoryState state, build());
    Place(node_, state.kind->name, state.position, /*split=*/false, entry);
    SDM_RETURN_IF_ERROR(node_.replicas.Install(entry, std::move(state)));
    SDM_ASSIGN_OR_RETURN(
        auto file,
        File::Open(DataDirectory::SnapshotIn(node_.replicas.FolderOf(entry.id())), O_RDONLY));
    return Distribute(node_, entry, [&](ByteSink& sink) {
      return FileChunks(std::move(file)).ForEach([&](const std::string& chunk) {
        return sink.Append(chunk);
      });
    });
  };
  SDM_ASSIGN_OR_RETURN(const wire::Entry entry, CreateEntry(node_, name, key, install, if_taken));
  absl::StatusOr<Listing> listing = ClusterRegistry(node_).Find(name, entry.id());
  if (absl::IsNotFound(listing.status()))
    return Listing{IdentityOf(entry), NoSuchMemoryError(name)};
  return listing;
}

absl::Status ClusterRegistry::Rename(absl::string_view name, absl::string_view id,
                                     absl::string_view new_name, const RequestKey& key) {
  SDM_RETURN_IF_ERROR(node_.store.Rename(name, id, new_name, key));
  LogInfo(absl::StrCat("renamed memory ", Quoted(name), " to ", Quoted(new_name)));
  return absl::OkStatus();
}

absl::Status ClusterRegistry::Delete(absl::string_view name, absl::string_view id,
                                     absl::string_view request_id) {
  SDM_RETURN_IF_ERROR(node_.store.Remove(name, id, DeleteKey(name, id, request_id)));
  LogInfo(absl::StrCat("deleted memory ", Quoted(name)));
  node_.replicas.SweepNow();
  return absl::OkStatus();
}

absl::StatusOr<std::string> ClusterRegistry::Change(HostedMemory& memory, const RequestKey& key,
                                                    absl::string_view change,
                                                    const IsCancelled& cancelled) {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, ReplicaOf(node_, memory));
  if (!replica->entry().split()) return replica->Change(key, change, cancelled);
  SDM_ASSIGN_OR_RETURN(const std::string for_parts, ChangeForParts(node_, *replica, change));
  return replica->Change(key, for_parts, cancelled);
}

}  // namespace sdm::server::cluster
