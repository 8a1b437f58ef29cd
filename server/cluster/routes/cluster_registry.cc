#include "server/cluster/routes/cluster_registry.h"

#include "absl/strings/str_cat.h"
#include "server/cluster/split/split_memory.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"

namespace sdm::server::cluster {

absl::StatusOr<Listing> ClusterRegistry::Find(absl::string_view name, absl::string_view id) const {
  const bool routed = listed_ != nullptr && listed_->entry().name() == name;
  SDM_ASSIGN_OR_RETURN(const wire::Listed listed, routed ? *listed_ : node_.store.Find(name));
  const Identity identity = IdentityOf(listed.entry());
  SDM_RETURN_IF_ERROR(CheckId(identity, id));
  const auto caught_up = [&]() -> absl::StatusOr<std::shared_ptr<HostedMemory>> {
    SDM_ASSIGN_OR_RETURN(const auto replica, node_.replicas.Serving(listed.entry()));
    replica->FollowName(listed);
    SDM_RETURN_IF_ERROR(replica->CatchUp(listed.head().position()));
    return replica->memory();
  };
  return Listing{identity, caught_up()};
}

absl::StatusOr<std::shared_ptr<Replica>> ClusterRegistry::ReplicaOf(
    const HostedMemory& memory) const {
  std::shared_ptr<Replica> replica = node_.replicas.Find(memory.id());
  if (replica != nullptr) return replica;
  return absl::UnavailableError("the replica was dropped during the call");
}

std::vector<Listing> ClusterRegistry::List(absl::string_view after_name, size_t count) const {
  const std::shared_ptr<const View> view = node_.members.view();
  std::vector<Listing> page;
  for (auto it = view->memories.upper_bound(std::string(after_name));
       it != view->memories.end() && page.size() < count; ++it) {
    const wire::Entry& entry = it->second.entry();
    if (!HasShare(entry, node_.shard())) continue;
    const absl::StatusOr<std::shared_ptr<Replica>> replica =
        node_.members.reaches_etcd() ? node_.replicas.Serving(entry)
                                     : absl::UnavailableError("it cannot reach etcd");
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
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, ReplicaOf(memory));
  if (!replica->entry().split()) return replica->Change(key, change, cancelled, assumption_);
  SDM_ASSIGN_OR_RETURN(const std::string for_parts, ChangeForParts(node_, *replica, change));
  return replica->Change(key, for_parts, cancelled, assumption_);
}

absl::StatusOr<Chunks> ClusterRegistry::OpenSnapshot(std::shared_ptr<HostedMemory> memory,
                                                     const IsCancelled& cancelled) const {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> own, ReplicaOf(*memory));
  return own->entry().split() ? OpenJoinedSnapshot(node_, own, cancelled)
                              : Registry::OpenSnapshot(std::move(memory), cancelled);
}

absl::StatusOr<uint64_t> ClusterRegistry::ReadAllParts(const HostedMemory& part,
                                                       const IsCancelled& cancelled,
                                                       const LocationReader& read) const {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> own, ReplicaOf(part));
  return ReadShardedLocations(node_, own, cancelled, read);
}

}  // namespace sdm::server::cluster
