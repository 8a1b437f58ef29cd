#pragma once

#include "server/cluster/node.h"

namespace sdm::server::cluster {

// Takes each client's call to a server that holds its memory, this one or another, and serves it
// there. Thread-safe.
class Router {
 public:
  explicit Router(const Node& node);
  Router(const Router&) = delete;

  // What the server answers: the ordinary routes behind this router, and NodeService.
  const Routes& routes() const { return served_; }

 private:
  // A call on its way to its route.
  struct Exchange {
    const Route& route;
    Call& call;
    const Message& request;
    Message& response;
  };

  // Tries the two ways that need no read of etcd first. Only a client's own call `may_pass_on`.
  absl::Status Dispatch(const Exchange& exchange, bool may_pass_on);
  // Nothing if it has done nothing, because this server is not the memory's last writer.
  std::optional<absl::Status> ServeAsLastWriter(const Exchange& exchange, wire::Listed seen);
  absl::Status FindAndServe(const Exchange& exchange, const std::string& name);
  // The servers to try in turn. `listed` is null if the name is free.
  absl::StatusOr<std::vector<wire::Member>> Choose(const Route& route, const std::string& name,
                                                   const wire::Listed* listed);
  absl::Status ServeHere(const Exchange& exchange, const wire::Listed* listed,
                         Assumption* assumption = nullptr);
  absl::Status ForwardUnary(const Exchange& exchange, const wire::Member& member,
                            const wire::Listed* listed);
  // UNAVAILABLE unless this server can serve the call.
  absl::StatusOr<const Route*> Accept(const wire::ForwardRequest& first) const;
  absl::Status ServeForwarded(Call& call, const wire::ForwardRequest& first);
  absl::Status ServeForwardedUnary(Call& call, const wire::ForwardRequest& whole,
                                   wire::Bytes& reply);

  const Node& node_;
  Routes served_;
};

}  // namespace sdm::server::cluster
