#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sdm::server {

// One change in a log. The views belong to whoever made the record.
struct LogRecord {
  uint64_t position;  // Counted from 1, without gaps.
  uint32_t version;   // Of the rule that applies it.
  absl::string_view request_id;
  uint64_t digest;  // Of the request's content, to tell a repeat from a reuse of its id.
  absl::string_view change;
};

// The ordered, durable changes of one memory. Not thread-safe.
class Log {
 public:
  virtual ~Log() = default;

  // Makes all the records durable, or none. After RESOURCE_EXHAUSTED it was none, and the log can
  // be used on. After any other error only a restart can tell.
  virtual absl::Status Append(std::span<const LogRecord> records) = 0;

  // Visits the records after `position`, in order, and leaves them durable. DATA_LOSS if one is
  // damaged or missing.
  virtual absl::Status Replay(uint64_t position,
                              absl::FunctionRef<absl::Status(const LogRecord&)> visit) = 0;

  // Drops the records up to `position`, which a durable snapshot now holds.
  virtual absl::Status Trim(uint64_t position) = 0;
};

}  // namespace sdm::server
