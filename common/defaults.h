#pragma once

#include <arpa/inet.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/string_view.h"

// What the server and its clients must agree on, beyond the API.
namespace sdm {

inline constexpr char kDefaultAddress[] = "127.0.0.1:50051";

// The file in the data directory that holds the token that the server generates.
inline constexpr char kTokenFileName[] = "token";

// In a refusal's trailing metadata, this says that the call may be sent again soon.
inline constexpr char kRetryPushbackKey[] = "grpc-retry-pushback-ms";

inline constexpr size_t kMaxChangeBytes = 1 << 20;
// What gRPC accepts by default, in every language.
inline constexpr size_t kMaxMessageBytes = 4 << 20;

inline std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Empty if the environment names no home.
inline std::filesystem::path DefaultDataDirectory() {
  using std::filesystem::path;
  if (path given = EnvironmentVariable("SDM_DATA_DIR"); !given.empty()) return given;
  if (const path data = EnvironmentVariable("XDG_DATA_HOME"); !data.empty()) return data / "sdm";
  const path home = EnvironmentVariable("HOME");
  return home.empty() ? home : home / ".local/share/sdm";
}

// Whether HOST:PORT can be reached from this machine alone.
inline bool IsLoopback(absl::string_view address) {
  if (absl::StartsWith(address, "unix:")) return true;
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

}  // namespace sdm
