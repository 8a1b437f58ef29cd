#pragma once

#include <cstdint>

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

}  // namespace sdm::server
