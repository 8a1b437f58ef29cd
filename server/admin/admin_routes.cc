#include "server/admin/admin_routes.h"

#include <algorithm>

#include "core/base/instruction_set.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/admin/admin_steps.h"
#include "server/rpc/routes.h"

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
  SDM_ASSIGN_OR_RETURN(const Listing listing, call.registry().Find(request.name()));
  Describe(listing, *response.mutable_memory());
  return absl::OkStatus();
}

absl::Status ListMemories(Call& call, const v1::ListMemoriesRequest& request,
                          v1::ListMemoriesResponse& response) {
  const size_t page_size = PageSize(request);
  std::vector<Listing> page = call.registry().List(request.page_token(), page_size + 1);
  if (page.size() > page_size) {
    page.pop_back();
    response.set_next_page_token(page.back().identity.name);
  }
  for (const Listing& listing : page) Describe(listing, *response.add_memories());
  return absl::OkStatus();
}

absl::Status DeleteMemory(Call& call, const v1::DeleteMemoryRequest& request,
                          v1::DeleteMemoryResponse& /*response*/) {
  return call.registry().Delete(request.name(), request.memory_id(), request.request_id());
}

absl::StatusOr<std::shared_ptr<HostedMemory>> FindServing(Call& call, absl::string_view name) {
  SDM_ASSIGN_OR_RETURN(Listing listing, call.registry().Find(name));
  return std::move(listing.memory);
}

// A backup goes through the disk, so that a slow client holds up no change. When the disk fails, a
// backup is most wanted and there are no changes to hold up, so it then comes straight from RAM.
absl::Status BackupMemory(Call& call, const v1::BackupMemoryRequest& request,
                          v1::BackupMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(std::shared_ptr<HostedMemory> memory, FindServing(call, request.name()));
  const absl::StatusOr<std::unique_ptr<File>> file = memory->OpenFreshSnapshot();
  if (!file.ok()) {
    BackupSink sink(call);
    return memory->WriteSnapshot(sink);
  }
  memory = nullptr;
  SDM_ASSIGN_OR_RETURN(uint64_t left, (*file)->Size());
  for (std::string& data = *part.mutable_data(); left > 0; left -= data.size()) {
    data.resize(std::min<uint64_t>(left, 1 << 20));
    SDM_RETURN_IF_ERROR((*file)->Read(data));
    SDM_RETURN_IF_ERROR(call.Send(part));
  }
  return absl::OkStatus();
}

class RestoreSource final : public ByteSource {
 public:
  RestoreSource(Call& call, const v1::RestoreMemoryRequest& first)
      : call_(call), unread_(first.data()) {}

  absl::Status Read(std::span<char> out) override {
    while (!out.empty()) {
      if (unread_.empty()) {
        SDM_ASSIGN_OR_RETURN(const bool arrived, call_.Receive(part_));
        if (!arrived) return absl::DataLossError("the backup ends too soon");
        unread_ = part_.data();
      }
      const size_t taken = unread_.copy(out.data(), out.size());
      unread_.remove_prefix(taken);
      out = out.subspan(taken);
    }
    return absl::OkStatus();
  }

 private:
  Call& call_;
  v1::RestoreMemoryRequest part_;
  absl::string_view unread_;
};

absl::Status RestoreMemory(Call& call, const v1::RestoreMemoryRequest& request,
                           v1::RestoreMemoryResponse& response) {
  RestoreSource source(call, request);
  SnapshotReader reader(source);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  const RequestKey key = KeyOf(request, header);
  SDM_ASSIGN_OR_RETURN(const Listing listing, call.registry().Create(request.name(), key, [&] {
    return reader.ReadState(header, call.registry().host());
  }));
  Describe(listing, *response.mutable_memory());
  return absl::OkStatus();
}

absl::Status CloneMemory(Call& call, const v1::CloneMemoryRequest& request,
                         v1::CloneMemoryResponse& response) {
  const auto copy = [&]() -> absl::StatusOr<MemoryState> {
    SDM_ASSIGN_OR_RETURN(const auto memory, FindServing(call, request.name()));
    SDM_RETURN_IF_ERROR(
        call.registry().CheckCreate(request.new_name(), memory->vitals().ram_bytes));
    SDM_ASSIGN_OR_RETURN(const auto file, memory->OpenFreshSnapshot());
    SnapshotReader reader(*file);
    SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
    return reader.ReadState(header, call.registry().host());
  };
  SDM_ASSIGN_OR_RETURN(const Listing listing,
                       call.registry().Create(request.new_name(), KeyOf(request), copy));
  Describe(listing, *response.mutable_memory());
  return absl::OkStatus();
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
}

}  // namespace sdm::server
