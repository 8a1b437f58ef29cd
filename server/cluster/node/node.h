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

  // Serves a call as a single server would.
  absl::Status ServeOrdinarily(Call& call, const Message& request, Message& response) const {
    return ordinary.Find(request)->handle(call, request, response);
  }
};

// The cluster's own routes. The router prefers them to the ordinary ones.
struct NodeRoutes {
  template <typename Request, typename Response>
  Route& Add(Routes& routes,
             absl::Status (*handle)(const Node&, Call&, const Request&, Response&)) {
    // The client's role has been checked by then, as the ordinary route demands.
    return routes.Add(Role::kNode, Request::default_instance(), Response::default_instance(),
                      [this, handle](Call& call, const Message& request, Message& response) {
                        return handle(node, call, static_cast<const Request&>(request),
                                      static_cast<Response&>(response));
                      });
  }

  const Node& node;
  Routes anywhere;  // Served by whichever server the client called.
  Routes creating;  // Those that may create a split memory.
  Routes split;     // For a call about a split memory.
  Routes internal;  // NodeService.
};

void AddListingRoutes(NodeRoutes& routes);
void AddCreationRoutes(NodeRoutes& routes);

// UNAVAILABLE if the replica has been dropped since the call found its memory.
inline absl::StatusOr<std::shared_ptr<Replica>> ReplicaOf(const Node& node,
                                                          const HostedMemory& memory) {
  std::shared_ptr<Replica> replica = node.replicas.Find(memory.id());
  if (replica != nullptr) return replica;
  return absl::UnavailableError("the replica was dropped during the call");
}

// Describes a memory from the reports of its shards. The RAM is that of one replica of each.
absl::Status DescribeAcrossShards(const Node& node, const wire::Entry& entry, v1::Memory& out);

}  // namespace sdm::server::cluster
