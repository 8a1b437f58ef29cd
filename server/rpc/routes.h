#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/status_macros.h"
#include "core/base/cancellation.h"
#include "google/protobuf/message.h"
#include "server/memory/registry.h"
#include "server/rpc/tokens.h"

// How a handler sees an RPC. Only grpc_server.cc knows gRPC.
namespace sdm::server {

using Message = google::protobuf::Message;

// How to make a new memory's model.
struct ModelPlan {
  size_t bytes;  // Reserved before `build` runs.
  std::function<absl::StatusOr<std::unique_ptr<Model>>(ThreadPool&)> build;
};

// One RPC in flight, already authorized and admitted.
class Call {
 public:
  explicit Call(Registry& registry) : registry_(registry) {}
  virtual ~Call() = default;

  // The next request of a client stream. False at its end, which may also be a broken one.
  virtual absl::StatusOr<bool> Receive(Message& request) = 0;
  // The next response of a server stream. May block for as long as the client does not read.
  virtual absl::Status Send(const Message& response) = 0;
  // Counts `bytes` of scratch space or of a reply, beyond three times the parsed request. Call it
  // before they are allocated and before any change, and return its error: the call then waits for
  // the RAM, holding no lock, and its route starts again.
  virtual absl::Status Reserve(size_t /*bytes*/) { return absl::OkStatus(); }
  // Thread-safe.
  virtual bool Cancelled() = 0;

  IsCancelled cancelled() {
    return [this] { return Cancelled(); };
  }
  Registry& registry() const { return registry_; }
  ThreadPool& pool() const { return registry_.host().pool; }

  // The serving memory of that name and kind. `id`, unless empty, must be its own. The first that a
  // call finds is counted as used. Routes call it through kind_routes.h.
  absl::StatusOr<std::shared_ptr<HostedMemory>> Find(const Kind& kind, absl::string_view name,
                                                     absl::string_view id = "");

  // Logs and applies `change`, which the memory's model will parse, and parses its outcome. If
  // there is a `refusal`, only a repeat gets past it.
  absl::Status Change(HostedMemory& memory, const RequestKey& key, const Message& change,
                      Message& outcome, const absl::Status& refusal = absl::OkStatus());

  struct NewMemory {
    const Kind& kind;
    absl::string_view name;
    absl::string_view request_id;
    uint64_t digest;     // Of all that the request says about the content; see DigestOf.
    bool validate_only;  // Checks, and creates nothing.

    RequestKey Key() const { return {request_id, Checksum({"create", kind.name, name}, digest)}; }
  };
  absl::Status Create(const NewMemory& request, const ModelPlan& plan, v1::Memory& created) const;

 private:
  friend class Routes;

  Registry& registry_;
  Use use_ = Use::kNone;  // Until it is counted.
};

// Has `read(first, count, cancelled)` answer `rows` rows that do not depend on each other. That is
// one call, unless it keeps a change waiting: `cancelled` then comes true, and the rows are read
// again in smaller turns, with changes in between. So `read` must poll `cancelled`, and must leave
// nothing behind when it returns CANCELLED.
absl::Status ReadInTurns(Call& call, const HostedMemory& memory, size_t rows,
                         absl::FunctionRef<absl::Status(size_t, size_t, const IsCancelled&)> read);

// The message must have no map field, whose order is not fixed.
uint64_t DigestOf(const Message& message);

// What a request asks for. Its digest tells a repeat, even of a request that an earlier release
// took, from another use of the id.
template <typename Request>
Request WithoutNames(Request request) {
  request.clear_name();
  request.clear_memory_id();
  request.clear_request_id();
  request.DiscardUnknownFields();
  return request;
}

// By convention a request's `name` is the memory that it is about.
std::string MemoryNameIn(const Message& request);

struct Route {
  bool is_unary() const { return !method->client_streaming() && !method->server_streaming(); }

  const google::protobuf::MethodDescriptor* method;
  std::string path;
  Role role;
  const Message* request_prototype;
  const Message* response_prototype;
  std::function<absl::Status(Call&, const Message&, Message&)> handle;
  bool never_refused = false;  // It takes no time, and the calls in flight may be waiting for it.
};

// The RPCs that the server answers. One that has no route, and so no role, is UNIMPLEMENTED.
class Routes {
 public:
  // The request's type tells which RPC this is. For a client stream `handle` gets the first request
  // and Receives the rest; for a server stream it Sends each response.
  // A unary call starts again if its memory is replaced under it. The result lasts until the next
  // Add.
  template <typename Request, typename Response>
  Route& Add(Role role, std::function<absl::Status(Call&, const Request&, Response&)> handle) {
    return Add(role, Request::default_instance(), Response::default_instance(),
               [handle = std::move(handle)](Call& call, const Message& request, Message& response) {
                 return handle(call, static_cast<const Request&>(request),
                               static_cast<Response&>(response));
               });
  }
  template <typename Request, typename Response>
  Route& Add(Role role, absl::Status (*handle)(Call&, const Request&, Response&)) {
    return Add(role, std::function(handle));
  }
  Route& Add(Role role, const Message& request, const Message& response,
             decltype(Route::handle) handle);

  const std::vector<Route>& all() const { return routes_; }

 private:
  std::vector<Route> routes_;
};

}  // namespace sdm::server
