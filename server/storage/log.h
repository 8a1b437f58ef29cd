#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sdm::server {

// One change in a log. The views belong to whoever made the record.
struct LogRecord {
  uint64_t position;  // Counted from 1, without gaps.
  uint32_t version;   // Of the rule that applies it.
  absl::string_view request_id;
  uint64_t digest;  // Of the request's content, to tell a repeat from a reuse of its id.
  absl::string_view change;
};

// The ordered, durable changes of one memory. Call Create or Replay first, and once. Thread-safe.
class Log {
 public:
  using Visit = absl::FunctionRef<absl::Status(const LogRecord&)>;

  virtual ~Log() = default;

  // Makes an empty log, whose first record will follow `position`. The caller syncs its folder.
  virtual absl::Status Create(uint64_t position) = 0;

  // Makes all the records durable, or none. After RESOURCE_EXHAUSTED it was none, and the log can
  // be used on. After any other error only a restart can tell.
  virtual absl::Status Append(std::span<const LogRecord> records) = 0;

  // Visits the records after `position`, in order, and leaves them durable. DATA_LOSS if one is
  // damaged or missing, and then no file has changed.
  virtual absl::Status Replay(uint64_t position, Visit visit) = 0;

  // Drops the records up to `position`, which a durable snapshot now holds, and leaves none of
  // their bytes in the files.
  virtual absl::Status Trim(uint64_t position) = 0;

  // Any later use opens the files again.
  virtual void CloseFiles() {}
  // The same, if the log has not been used since the last such call. It never waits.
  virtual void CloseFilesIfIdle() {}
};

// The log in `folder`. It holds descriptors only while it is in use, and for a while after if few
// other logs do. All the logs of a process share a fixed number, and wait for each other's.
std::unique_ptr<Log> NewSqliteLog(const std::filesystem::path& folder);

}  // namespace sdm::server
