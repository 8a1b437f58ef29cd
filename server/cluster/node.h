#pragma once

#include "server/cluster/replicas/replicas.h"
#include "server/rpc/routes.h"

namespace sdm::server::cluster {

// What a cluster's routes need of this server. All of it is thread-safe, and outlives every call.
struct Node {
  const Host& host;
  size_t max_memories;
  Store& store;
  Membership& members;
  Replicas& replicas;
  const Routes& ordinary;  // Those of a single server.

  uint32_t shard() const { return members.self().shard(); }
  uint32_t shards() const { return members.shards(); }
};

// Adds a method of NodeService.
template <typename Request, typename Response>
Route& AddNodeRoute(const Node& node, Routes& routes,
                    absl::Status (*handle)(const Node&, Call&, const Request&, Response&)) {
  return routes.Add<Request, Response>(Role::kNode, std::bind_front(handle, std::cref(node)));
}

}  // namespace sdm::server::cluster
