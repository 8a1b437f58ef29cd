#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "common/mutex.h"
#include "server/cluster/channel.h"
#include "server/cluster/etcd/key_value_store.h"

namespace sdm::server::cluster {

// A client of etcd. It gives each member a short time and then tries the next, so every call must
// be safe to repeat. Once no member has answered for 5 s, calls fail at once until one does.
class Etcd final : public KeyValueStore {
 public:
  struct Settings {
    std::vector<std::string> endpoints;
    ClientTls tls;
    std::string user;  // Empty without password authentication.
    std::string password;
  };

  explicit Etcd(Settings settings);

  absl::StatusOr<Result> Run(const Transaction& transaction) override;
  absl::Status Compact(int64_t revision) override;
  absl::StatusOr<int64_t> GrantLease(absl::Duration life) override;
  absl::Status RenewLease(int64_t lease) override;
  void RevokeLease(int64_t lease) override;

  // From now on each call has one try, so that the process can end soon.
  void StopRetrying() { retrying_ = false; }

 private:
  // Returns the number of tries.
  absl::StatusOr<size_t> Call(const Message& request, Message& response);
  absl::StatusOr<std::string> Token(Channel& member, absl::Duration timeout);
  absl::Status Try(Channel& member, const Message& request, Message& response,
                   absl::Duration timeout);

  const Settings settings_;
  std::vector<std::shared_ptr<Channel>> members_;
  std::atomic<size_t> preferred_ = 0;
  std::atomic<bool> retrying_ = true;
  std::atomic<uint64_t> answers_ = 0;
  std::atomic<bool> unreachable_ = false;
  Mutex probe_mutex_;  // Held by the one call that tries an unreachable etcd.
  Mutex token_mutex_;
  // Nothing until the user has logged in. Empty if etcd asks for no password.
  std::optional<std::string> token_ ABSL_GUARDED_BY(token_mutex_);
};

}  // namespace sdm::server::cluster
