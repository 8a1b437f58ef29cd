#include <algorithm>

#include "core/base/instruction_set.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/kinds.h"

namespace sdm::server {
namespace {

absl::Status GetServer(Call& call, const v1::GetServerRequest& /*request*/,
                       v1::GetServerResponse& response) {
  const Host& host = call.registry().host();
  response.set_version(SDM_VERSION);
  response.set_instruction_set(CurrentInstructionSet());
  response.set_threads(host.pool.threads());
  response.set_budget_bytes(host.budget.limit());
  response.set_reserved_bytes(host.budget.reserved());
  return absl::OkStatus();
}

absl::Status GetMemory(Call& call, const v1::GetMemoryRequest& request,
                       v1::GetMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const Listing listing,
                       call.registry().Find(request.name(), request.memory_id()));
  return call.registry().Describe(listing, *response.mutable_memory());
}

absl::Status ListMemories(Call& call, const v1::ListMemoriesRequest& request,
                          v1::ListMemoriesResponse& response) {
  const size_t size = request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000U);
  SDM_ASSIGN_OR_RETURN(
      std::vector<v1::Memory> page,
      call.registry().DescribePage(request.page_token(), size + 1, request.with_usage()));
  if (page.size() > size) {
    page.pop_back();
    response.set_next_page_token(page.back().name());
  }
  for (v1::Memory& memory : page) *response.add_memories() = std::move(memory);
  return absl::OkStatus();
}

absl::Status DeleteMemory(Call& call, const v1::DeleteMemoryRequest& request,
                          v1::DeleteMemoryResponse& /*response*/) {
  return call.registry().Delete(request.name(), request.memory_id(), request.request_id());
}

absl::Status RenameMemory(Call& call, const v1::RenameMemoryRequest& request,
                          v1::RenameMemoryResponse& /*response*/) {
  const RequestKey key{request.request_id(), Checksum({"rename", request.name(),
                                                       request.memory_id(), request.new_name()})};
  return call.registry().Rename(request.name(), request.memory_id(), request.new_name(), key);
}

absl::StatusOr<std::shared_ptr<HostedMemory>> FindServing(Call& call, absl::string_view name,
                                                          absl::string_view id) {
  SDM_ASSIGN_OR_RETURN(Listing listing, call.registry().Find(name, id));
  return std::move(listing.memory);
}

absl::Status BackupMemory(Call& call, const v1::BackupMemoryRequest& request,
                          v1::BackupMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(auto memory, FindServing(call, request.name(), request.memory_id()));
  SDM_ASSIGN_OR_RETURN(const Chunks snapshot,
                       call.registry().OpenSnapshot(std::move(memory), call.cancelled()));
  return ForEachChunk(snapshot, [&](std::string chunk) {
    part.set_data(std::move(chunk));
    return call.Send(part);
  });
}

absl::Status RestoreMemory(Call& call, const v1::RestoreMemoryRequest& request,
                           v1::RestoreMemoryResponse& response) {
  v1::RestoreMemoryRequest part = request;
  Chunks backup = [&]() -> absl::StatusOr<std::string> {
    for (bool arrived = true; arrived && part.data().empty();) {
      SDM_ASSIGN_OR_RETURN(arrived, call.Receive(part));
    }
    return std::exchange(*part.mutable_data(), "");
  };
  RequestKey key{request.request_id()};
  SDM_RETURN_IF_ERROR(Peek(backup, [&](ByteSource& source) {
    SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, SnapshotReader(source).ReadHeader());
    key.digest =
        Checksum({request.replace() ? "replace" : "restore", request.name(), header.identity.id},
                 header.position);
    return absl::OkStatus();
  }));
  const IfTaken if_taken = request.replace() ? IfTaken::kReplace : IfTaken::kRefuse;
  SDM_ASSIGN_OR_RETURN(
      const Listing listing,
      call.registry().Restore(request.name(), key, if_taken, [&] { return std::move(backup); }));
  return call.registry().Describe(listing, *response.mutable_memory());
}

absl::Status CloneMemory(Call& call, const v1::CloneMemoryRequest& request,
                         v1::CloneMemoryResponse& response) {
  Registry& registry = call.registry();
  const RequestKey key{request.request_id(),
                       Checksum({"clone", request.name(), request.new_name()})};
  const auto open = [&]() -> absl::StatusOr<Chunks> {
    SDM_ASSIGN_OR_RETURN(auto memory, FindServing(call, request.name(), request.memory_id()));
    SDM_RETURN_IF_ERROR(registry.CheckCreate(request.new_name(), memory->vitals().ram_bytes));
    return registry.OpenSnapshot(std::move(memory), call.cancelled());
  };
  SDM_ASSIGN_OR_RETURN(const Listing listing,
                       registry.Restore(request.new_name(), key, IfTaken::kRefuse, open));
  return registry.Describe(listing, *response.mutable_memory());
}

}  // namespace

void AddAdminRoutes(Routes& routes) {
  routes.Add(Role::kReadOnly, GetServer);
  routes.Add(Role::kReadOnly, GetMemory);
  routes.Add(Role::kReadOnly, ListMemories);
  routes.Add(Role::kAdmin, DeleteMemory);
  routes.Add(Role::kAdmin, BackupMemory);
  routes.Add(Role::kAdmin, RestoreMemory);
  routes.Add(Role::kAdmin, CloneMemory);
  routes.Add(Role::kAdmin, RenameMemory);
}

}  // namespace sdm::server
