#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "sdm/connection.h"
#include "sdm/v1/memory_service.pb.h"

// The calls that are the same for every kind of memory. Each sets its own request id.
namespace sdm::client {

absl::StatusOr<v1::GetServerResponse> GetServer(const Connection& connection);
absl::StatusOr<v1::Memory> GetMemory(const Connection& connection, const std::string& name);
absl::StatusOr<std::vector<v1::Memory>> ListMemories(const Connection& connection,
                                                     bool with_usage = false);

// Visits each memory, as to back them all up. One that is renamed or replaced meanwhile is visited
// again, as it then is. It goes on past a visit that fails, and ends with an error that names each
// such memory, unless that was deleted.
absl::Status ForEachMemory(const Connection& connection,
                           absl::FunctionRef<absl::Status(const v1::Memory&)> visit);

// Deletes this very memory, and never a later one of its name.
absl::Status DeleteMemory(const Connection& connection, const v1::Memory& memory);

// These and BackupMemory look the name up first, so that a retry never takes a later memory.
absl::StatusOr<v1::Memory> RenameMemory(const Connection& connection, const std::string& name,
                                        const std::string& new_name);
absl::StatusOr<v1::Memory> CloneMemory(const Connection& connection, const std::string& name,
                                       const std::string& new_name);

// Passes the backup to `write`, part by part. It is whole only if this returns OK.
absl::Status BackupMemory(const Connection& connection, const std::string& name,
                          absl::FunctionRef<absl::Status(absl::string_view)> write);
absl::Status BackupMemory(const Connection& connection, const v1::Memory& memory,
                          absl::FunctionRef<absl::Status(absl::string_view)> write);

// `read` returns the backup's next bytes from `offset` on, and none at its end. A retry goes back
// to offset 0. With `replace`, the new memory takes the place of any that has the name, in one
// step.
absl::StatusOr<v1::Memory> RestoreMemory(
    const Connection& connection, const std::string& name,
    absl::FunctionRef<absl::StatusOr<absl::string_view>(uint64_t offset)> read,
    bool replace = false);

}  // namespace sdm::client
