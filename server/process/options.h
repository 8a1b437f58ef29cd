#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace sdm::server {

struct TlsFiles {
  std::string certificate;  // Empty without TLS.
  std::string key;
  std::string client_ca;  // Empty unless clients must show a certificate.
};

struct ClusterOptions {
  std::vector<std::string> etcd;  // Empty for a single server.
  std::string name = "default";
  uint32_t shard = 0;
  uint32_t shards = 1;
  std::string advertise;
  size_t etcd_quota = size_t{2} << 30;
  std::string etcd_user;
  std::string etcd_ca;
  std::string etcd_certificate;
  std::string etcd_key;
  std::string peer_ca;
  bool allow_cleartext = false;
};

struct Options {
  std::string listen;
  std::string data_dir;
  size_t threads = 0;
  size_t memory_budget = 0;
  size_t max_memories = 4096;
  size_t max_calls = 256;
  size_t snapshot_log_bytes = 64 << 20;
  std::string access_file;
  TlsFiles tls;
  ClusterOptions cluster;
  std::string instruction_set;
  std::string metrics_listen;
  std::string log_level = "info";
  std::string log_format = "text";
};

// Reads flags and the environment. After help, the version or a misuse, returns the exit code.
std::variant<Options, int> ParseOptions(int argc, char** argv);

}  // namespace sdm::server
