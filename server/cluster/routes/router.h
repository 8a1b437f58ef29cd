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
  absl::Status Dispatch(const Route& route, Call& call, const Message& request, Message& response);
  // The servers to try in turn. `listed` is null if the name is free.
  absl::StatusOr<std::vector<wire::Member>> Choose(const Route& route, const std::string& name,
                                                   const wire::Listed* listed);
  absl::Status ServeHere(const Route& route, const wire::Listed* listed, Call& call,
                         const Message& request, Message& response);
  absl::Status ForwardUnary(const wire::Member& member, const wire::ForwardRequest& first,
                            Call& call, const Message& request, Message& response);
  // UNAVAILABLE unless this server can serve the call.
  absl::StatusOr<const Route*> Accept(const wire::ForwardRequest& first) const;
  absl::Status ServeForwarded(Call& call, const wire::ForwardRequest& first);
  absl::Status ServeForwardedUnary(Call& call, const wire::ForwardRequest& whole,
                                   wire::Bytes& reply);

  const Node& node_;
  Routes served_;
};

}  // namespace sdm::server::cluster
