#include "sdm/admin.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "client/src/request_for.h"
#include "common/defaults.h"
#include "common/random_id.h"
#include "common/status_macros.h"

namespace sdm::client {

absl::StatusOr<v1::GetServerResponse> GetServer(const Connection& connection) {
  v1::GetServerResponse response;
  SDM_RETURN_IF_ERROR(connection.Call(v1::GetServerRequest(), response));
  return response;
}

absl::StatusOr<v1::Memory> GetMemory(const Connection& connection, const std::string& name) {
  return Fetch(connection, RequestFor<v1::GetMemoryRequest>(name), &v1::GetMemoryResponse::memory);
}

absl::StatusOr<std::vector<v1::Memory>> ListMemories(const Connection& connection,
                                                     bool with_usage) {
  std::vector<v1::Memory> memories;
  v1::ListMemoriesRequest request;
  request.set_page_size(1000);
  request.set_with_usage(with_usage);
  do {
    v1::ListMemoriesResponse page;
    SDM_RETURN_IF_ERROR(connection.Call(request, page));
    memories.insert(memories.end(), page.memories().begin(), page.memories().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return memories;
}

absl::Status ForEachMemory(const Connection& connection,
                           absl::FunctionRef<absl::Status(const v1::Memory&)> visit) {
  // It lists again until nothing has changed. The last round only looks.
  constexpr int kRounds = 4;
  std::map<std::string, std::string> visited;  // Ids by name.
  std::map<std::string, absl::Status> latest;  // By id.
  std::vector<v1::Memory> memories;
  for (int round = 1, visits = 1; round <= kRounds && visits > 0; ++round) {
    SDM_ASSIGN_OR_RETURN(memories, ListMemories(connection));
    visits = 0;
    for (const v1::Memory& memory : memories) {
      const bool done =
          visited[memory.name()] == memory.id() && !absl::IsNotFound(latest[memory.id()]);
      if (done || round == kRounds) continue;
      visited[memory.name()] = memory.id();
      const absl::Status& status = latest[memory.id()] = visit(memory);
      // The rest would fail in the same way, and perhaps as slowly.
      if (absl::IsPermissionDenied(status)) return status;
      if (absl::IsUnavailable(status)) SDM_RETURN_IF_ERROR(GetServer(connection).status());
      ++visits;
    }
  }
  std::string failures;
  for (const v1::Memory& memory : memories) {
    if (const absl::Status& status = latest[memory.id()]; !status.ok()) {
      absl::StrAppend(&failures, "\n", memory.name(), ": ", status.message());
    }
  }
  return failures.empty() ? absl::OkStatus()
                          : absl::AbortedError("some memories failed:" + failures);
}

absl::Status DeleteMemory(const Connection& connection, const v1::Memory& memory) {
  auto request = RequestFor<v1::DeleteMemoryRequest>(memory);
  request.set_request_id(RandomId());
  v1::DeleteMemoryResponse response;
  return connection.Call(request, response);
}

absl::StatusOr<v1::Memory> RenameMemory(const Connection& connection, const std::string& name,
                                        const std::string& new_name) {
  SDM_ASSIGN_OR_RETURN(v1::Memory memory, GetMemory(connection, name));
  auto request = RequestFor<v1::RenameMemoryRequest>(memory);
  request.set_new_name(new_name);
  request.set_request_id(RandomId());
  v1::RenameMemoryResponse response;
  SDM_RETURN_IF_ERROR(connection.Call(request, response));
  memory.set_name(new_name);
  return memory;
}

absl::StatusOr<v1::Memory> CloneMemory(const Connection& connection, const std::string& name,
                                       const std::string& new_name) {
  SDM_ASSIGN_OR_RETURN(const v1::Memory memory, GetMemory(connection, name));
  auto request = RequestFor<v1::CloneMemoryRequest>(memory);
  request.set_new_name(new_name);
  request.set_request_id(RandomId());
  return Fetch(connection, request, &v1::CloneMemoryResponse::memory);
}

absl::Status BackupMemory(const Connection& connection, const std::string& name,
                          absl::FunctionRef<absl::Status(absl::string_view)> write) {
  SDM_ASSIGN_OR_RETURN(const v1::Memory memory, GetMemory(connection, name));
  return BackupMemory(connection, memory, write);
}

absl::Status BackupMemory(const Connection& connection, const v1::Memory& memory,
                          absl::FunctionRef<absl::Status(absl::string_view)> write) {
  const auto request = RequestFor<v1::BackupMemoryRequest>(memory);
  v1::BackupMemoryResponse part;
  return connection.Download(request, part, [&] { return write(part.data()); });
}

absl::StatusOr<v1::Memory> RestoreMemory(
    const Connection& connection, const std::string& name,
    absl::FunctionRef<absl::StatusOr<absl::string_view>(uint64_t offset)> read, bool replace) {
  v1::RestoreMemoryRequest first;
  first.set_name(name);
  first.set_replace(replace);
  first.set_request_id(RandomId());
  const auto send_backup = [&](Connection::Send send) -> absl::Status {
    v1::RestoreMemoryRequest part;
    for (uint64_t offset = 0;; offset += part.data().size()) {
      SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, read(offset));
      if (bytes.empty()) return absl::OkStatus();
      part.set_data(bytes.data(), std::min(bytes.size(), kMaxChangeBytes));
      SDM_RETURN_IF_ERROR(send(part));
    }
  };
  v1::RestoreMemoryResponse response;
  SDM_RETURN_IF_ERROR(connection.Upload(first, send_backup, response));
  return response.memory();
}

}  // namespace sdm::client
