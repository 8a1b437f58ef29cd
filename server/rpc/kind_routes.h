#pragma once

#include <memory>
#include <optional>

#include "server/rpc/routes.h"

// What the routes of every kind share. `M` is the kind's model, which names the kind as `M::kKind`.
namespace sdm::server {

// A memory whose model is an `M`.
template <typename M>
struct TypedMemory {
  HostedMemory::Reader<M> Read() const { return hosted->Read<M>(); }

  std::shared_ptr<HostedMemory> hosted;
};

// The memory that the request names. One of another kind is refused.
template <typename M, typename Request>
absl::StatusOr<TypedMemory<M>> Find(Call& call, const Request& request) {
  SDM_ASSIGN_OR_RETURN(auto hosted, call.Find(M::kKind, request.name(), request.memory_id()));
  return TypedMemory<M>{std::move(hosted)};
}

template <typename M, typename Request>
absl::Status Change(Call& call, const Request& request, uint64_t digest, const Message& change,
                    Message& outcome) {
  SDM_ASSIGN_OR_RETURN(const auto memory, Find<M>(call, request));
  return call.Change(*memory.hosted, {request.request_id(), digest}, change, outcome);
}

// `out` is the kind's own description, such as v1::TableMemory.
template <typename M, typename Description>
absl::Status Describe(Call& call, const TypedMemory<M>& memory, Description& out) {
  memory.Read()->Describe(out);
  return call.registry().Describe({memory.hosted->identity(), memory.hosted},
                                  *out.mutable_memory());
}

// Adds a kind's get. `field` is where its response has the description.
template <typename M, typename Request, typename Response, typename Description>
void AddGet(Routes& routes, Description* (Response::*field)()) {
  routes.Add<Request, Response>(Role::kReadOnly,
                                [field](Call& call, const Request& request, Response& response) {
                                  SDM_ASSIGN_OR_RETURN(const auto memory, Find<M>(call, request));
                                  return Describe(call, memory, *(response.*field)());
                                });
}

// Adds a kind's create. `plan` checks the settings, and describes the memory that they would give.
template <typename M, typename Request, typename Response, typename Description, typename Config>
void AddCreate(Routes& routes, Description* (Response::*field)(),
               absl::StatusOr<ModelPlan> (*plan)(const Config&, Description&)) {
  routes.Add<Request, Response>(
      Role::kReadWrite, [field, plan](Call& call, const Request& request, Response& response) {
        Description& created = *(response.*field)();
        SDM_ASSIGN_OR_RETURN(const ModelPlan planned, plan(request.config(), created));
        return call.Create({M::kKind, request.name(), request.request_id(),
                            DigestOf(request.config()), request.validate_only()},
                           planned, *created.mutable_memory());
      });
}

struct FilledPart {
  uint64_t position;  // Of the state that it shows.
  bool is_last;
};

// Streams a memory in one state: `fill(memory)` sets the next `part`. While a part is sent, the
// call holds neither the memory's lock nor the memory.
template <typename M, typename Fill>
absl::Status SendParts(Call& call, TypedMemory<M> memory, const Message& part, Fill fill) {
  const std::weak_ptr<HostedMemory> source = memory.hosted;
  for (std::optional<uint64_t> position; memory.hosted != nullptr; memory.hosted = source.lock()) {
    SDM_ASSIGN_OR_RETURN(const FilledPart filled, fill(memory));
    if (std::exchange(position, filled.position).value_or(filled.position) != filled.position) {
      return absl::AbortedError(
          "the memory was written during the export; try again, or export a clone of it");
    }
    memory.hosted = nullptr;
    SDM_RETURN_IF_ERROR(call.Send(part));
    if (filled.is_last) return absl::OkStatus();
  }
  return absl::NotFoundError("the memory was deleted");
}

}  // namespace sdm::server
