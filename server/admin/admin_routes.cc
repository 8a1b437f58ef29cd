#include "server/admin/admin_routes.h"

#include <atomic>

#include "absl/strings/str_cat.h"
#include "core/base/instruction_set.h"
#include "sdm/v1/memory_service.pb.h"
#include "server/admin/admin_steps.h"
#include "server/process/logging.h"
#include "server/process/periodic_thread.h"
#include "server/rpc/routes.h"
#include "server/storage/chunks.h"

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
  for (const Listing& listing : page) {
    DescribeInList(listing, request.with_usage(), *response.add_memories());
  }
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

// For a backup that holds up its memory while it waits. It cancels the call if the client stalls,
// or the memory is deleted.
class ImpatientSink final : public ByteSink {
 public:
  ImpatientSink(Call& call, const HostedMemory& memory) : call_(call), memory_(memory) {
    watcher_.Start(absl::Milliseconds(100), [this] { Watch(); });
  }

  absl::Status Append(absl::string_view bytes) override {
    give_up_ = Clock::now() + std::chrono::seconds(10);
    absl::Status sent = BackupSink(call_).Append(bytes);
    give_up_ = Clock::time_point::max();
    return sent;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Watch() {
    if (!memory_.closed() && Clock::now() < give_up_.load()) return;
    if (std::exchange(cancelled_, true)) return;
    LogWarning(absl::StrCat("cancelled a backup of ", Quoted(memory_.identity().name),
                            memory_.closed() ? ", which was deleted" : ", whose client stalled"));
    call_.Cancel();
  }

  Call& call_;
  const HostedMemory& memory_;
  std::atomic<Clock::time_point> give_up_ = Clock::time_point::max();
  bool cancelled_ = false;  // The watcher's own.
  PeriodicThread watcher_;
};

// A backup goes through the disk, so that a slow client holds up no change. When the disk fails, a
// backup is most wanted, so it then comes straight from RAM.
absl::Status BackupMemory(Call& call, const v1::BackupMemoryRequest& request,
                          v1::BackupMemoryResponse& part) {
  SDM_ASSIGN_OR_RETURN(std::shared_ptr<HostedMemory> memory,
                       FindServing(call, request.name(), request.memory_id()));
  absl::StatusOr<std::unique_ptr<File>> file = memory->OpenFreshSnapshot(call.cancelled());
  if (!file.ok()) {
    if (memory->closed()) return absl::NotFoundError("the memory was deleted");
    ImpatientSink sink(call, *memory);
    return memory->WriteSnapshot(sink);
  }
  memory = nullptr;
  return FileChunks(*std::move(file)).ForEach([&](std::string chunk) {
    part.set_data(std::move(chunk));
    return call.Send(part);
  });
}

absl::Status RestoreMemory(Call& call, const v1::RestoreMemoryRequest& request,
                           v1::RestoreMemoryResponse& response) {
  v1::RestoreMemoryRequest part = request;
  ChunkSource source([&]() -> absl::StatusOr<std::string> {
    for (bool arrived = true; arrived && part.data().empty();) {
      SDM_ASSIGN_OR_RETURN(arrived, call.Receive(part));
    }
    return std::exchange(*part.mutable_data(), "");
  });
  SnapshotReader reader(source);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  const auto load = [&] { return reader.ReadState(header, call.registry().host()); };
  SDM_ASSIGN_OR_RETURN(
      const Listing listing,
      call.registry().Create(request.name(), KeyOf(request, header), IfTakenOf(request), load));
  Describe(listing, *response.mutable_memory());
  return absl::OkStatus();
}

absl::Status CloneMemory(Call& call, const v1::CloneMemoryRequest& request,
                         v1::CloneMemoryResponse& response) {
  const auto copy = [&]() -> absl::StatusOr<MemoryState> {
    SDM_ASSIGN_OR_RETURN(const auto memory, FindServing(call, request.name(), request.memory_id()));
    SDM_RETURN_IF_ERROR(
        call.registry().CheckCreate(request.new_name(), memory->vitals().ram_bytes));
    SDM_ASSIGN_OR_RETURN(const auto file, memory->OpenFreshSnapshot(call.cancelled()));
    SnapshotReader reader(*file);
    SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
    return reader.ReadState(header, call.registry().host());
  };
  SDM_ASSIGN_OR_RETURN(
      const Listing listing,
      call.registry().Create(request.new_name(), KeyOf(request), IfTaken::kRefuse, copy));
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
  routes.Add(Role::kAdmin, RenameMemory);
}

}  // namespace sdm::server
