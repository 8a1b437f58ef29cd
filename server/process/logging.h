#pragma once

#include <string>

#include "absl/strings/string_view.h"

// The server's log, on standard error. Thread-safe. A message always stays on one line.
namespace sdm::server {

// Call before any thread starts. With `json`, each line is an object: time, level and message.
// Protobuf's own lines go through the log too.
void StartLogging(const std::string& level, bool json);

void LogDebug(absl::string_view message);
void LogInfo(absl::string_view message);
void LogWarning(absl::string_view message);
void LogError(absl::string_view message);

// A user's text for a message: in quotes, escaped and shortened.
std::string Quoted(absl::string_view text);

}  // namespace sdm::server
