#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "server/storage/log.h"

namespace sdm::server {

// Creates an empty log in `folder`, whose first record will follow `position`. The caller syncs
// the folder.
absl::StatusOr<std::unique_ptr<Log>> CreateSqliteLog(const std::filesystem::path& folder,
                                                     uint64_t position);

// Changes no file until Replay has read all, so a log that proves damaged stays as it was found.
absl::StatusOr<std::unique_ptr<Log>> OpenSqliteLog(const std::filesystem::path& folder);

}  // namespace sdm::server
