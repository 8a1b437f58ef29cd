#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/security/credentials.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/mutex.h"
#include "sdm/connection.h"

namespace sdm::client {

bool UsesTls(const ConnectionOptions& options);

// The servers that a client may call, and a channel to the one in use. Thread-safe.
class Servers {
 public:
  using Channel = std::shared_ptr<grpc::Channel>;

  // Checks the options and reads the TLS files. It connects to nothing.
  static absl::StatusOr<std::unique_ptr<Servers>> From(const ConnectionOptions& options);

  size_t size() const { return targets_.size(); }
  Channel Current();
  // Unless another call has done so, drops `failed` for a new channel to the next server.
  void MoveOn(const Channel& failed);

 private:
  Servers() = default;

  Channel Open(const std::string& target) const;

  std::vector<std::string> targets_;
  std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::string tls_server_name_;

  Mutex mutex_;
  size_t index_ ABSL_GUARDED_BY(mutex_) = 0;
  Channel channel_ ABSL_GUARDED_BY(mutex_);  // Null until it is needed.
};

}  // namespace sdm::client
