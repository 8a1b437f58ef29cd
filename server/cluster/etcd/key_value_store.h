#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "internal/etcd.pb.h"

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
  // The transaction is OUT_OF_RANGE if that revision has been compacted away.
  Transaction& GetAt(const std::string& key, int64_t revision);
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

// What a cluster needs of etcd. A call may be carried out more than once, and after UNAVAILABLE it
// may or may not have taken effect. Thread-safe.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  virtual absl::StatusOr<Result> Run(const Transaction& transaction) = 0;
  // Frees the space of what was deleted or replaced up to `revision`. FAILED_PRECONDITION if this
  // user may not.
  virtual absl::Status Compact(int64_t revision) = 0;

  virtual absl::StatusOr<int64_t> GrantLease(absl::Duration life) = 0;
  virtual absl::Status RenewLease(int64_t lease) = 0;
  virtual void RevokeLease(int64_t lease) = 0;
};

}  // namespace sdm::server::cluster
