#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "internal/etcd.pb.h"
#include "server/cluster/transport/channel.h"

namespace sdm::server::cluster {

// The keys from `first` up to, and without, `end`. With no `end`, the one key.
struct Keys {
  // `prefix` ends with a slash.
  static Keys Under(const std::string& prefix) {
    return {prefix, prefix.substr(0, prefix.size() - 1) + '0'};
  }

  std::string first;
  std::string end;
};

// An atomic, linearizable step: the operations run if all conditions hold, else those after Else.
class Transaction {
 public:
  // Revision 0 stands for a key that does not exist.
  Transaction& If(const std::string& key, int64_t last_changed_at);
  Transaction& Get(const Keys& keys, int64_t limit = 0);
  Transaction& Count(const Keys& keys);
  Transaction& Put(const std::string& key, std::string value, int64_t lease = 0);
  Transaction& Delete(const Keys& keys);
  Transaction& Else();

  const etcdserverpb::TxnRequest& request() const { return request_; }

 private:
  etcdserverpb::TxnRequest::Operation& Add();

  etcdserverpb::TxnRequest request_;
  bool in_else_ = false;
};

struct Result {
  bool succeeded() const { return response.succeeded(); }
  int64_t revision() const { return response.header().revision(); }
  // What the nth operation of the branch found.
  const auto& found(int n) const { return response.responses(n).range().kvs(); }
  int64_t count(int n) const { return response.responses(n).range().count(); }

  etcdserverpb::TxnResponse response;
  // An earlier try went unanswered, and may be why the conditions no longer hold.
  bool repeated = false;
};

// Whether a call failed because etcd has reached its quota. It then refuses puts and leases.
bool IsEtcdFull(const absl::Status& status);

// A client of etcd. It gives each member a short time and then tries the next, so every call must
// be safe to repeat. After UNAVAILABLE a call may or may not have taken effect. Thread-safe.
class Etcd {
 public:
  struct Settings {
    std::vector<std::string> endpoints;
    ClientTls tls;
    std::string user;  // Empty without password authentication.
    std::string password;
  };

  explicit Etcd(Settings settings);

  absl::StatusOr<Result> Run(const Transaction& transaction);
  // Frees the space of what was deleted or replaced up to `revision`.
  void Compact(int64_t revision);

  absl::StatusOr<int64_t> GrantLease(absl::Duration life);
  absl::Status RenewLease(int64_t lease);
  void RevokeLease(int64_t lease);

  // From now on each call has one try, so that the process can end soon.
  void StopRetrying() { retrying_ = false; }

 private:
  // Returns the number of tries.
  absl::StatusOr<size_t> Call(const Message& request, Message& response);
  absl::Status Try(Channel& member, const Message& request, Message& response,
                   absl::Duration timeout);

  const Settings settings_;
  std::vector<std::shared_ptr<Channel>> members_;
  std::atomic<size_t> preferred_ = 0;
  std::atomic<bool> retrying_ = true;
  std::mutex token_mutex_;
  std::string token_;  // Guarded by token_mutex_.
};

}  // namespace sdm::server::cluster
