#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "common/mutex.h"
#include "server/cluster/etcd/key_value_store.h"

namespace sdm::server::cluster {

// etcd's keys, revisions and transactions, in RAM. A lease ends only when it is revoked.
class FakeEtcd final : public KeyValueStore {
 public:
  absl::StatusOr<Result> Run(const Transaction& transaction) override {
    const etcdserverpb::TxnRequest& request = transaction.request();
    const MutexLock lock(mutex_);
    Result result;
    result.response.set_succeeded(true);
    for (const auto& compare : request.compare()) {
      const auto found = values_.find(compare.key());
      if (compare.mod_revision() != (found == values_.end() ? 0 : found->second.revision)) {
        result.response.set_succeeded(false);
      }
    }
    const int64_t next = revision_ + 1;
    for (const auto& operation : result.succeeded() ? request.success() : request.failure()) {
      auto& answer = *result.response.add_responses();
      if (operation.has_range()) {
        Read(operation.range(), *answer.mutable_range());
      } else if (operation.has_put()) {
        values_[operation.put().key()] = {operation.put().value(), next, operation.put().lease()};
        revision_ = next;
      } else if (const auto [first, end] = Span(operation.delete_range()); first != end) {
        values_.erase(first, end);
        revision_ = next;
      }
    }
    result.response.mutable_header()->set_revision(revision_);
    return result;
  }

  absl::Status Compact(int64_t /*revision*/) override { return absl::OkStatus(); }

  absl::StatusOr<int64_t> GrantLease(absl::Duration /*life*/) override {
    const MutexLock lock(mutex_);
    return ++leases_;
  }

  absl::Status RenewLease(int64_t /*lease*/) override { return absl::OkStatus(); }

  void RevokeLease(int64_t lease) override {
    const MutexLock lock(mutex_);
    if (std::erase_if(values_, [&](const auto& each) { return each.second.lease == lease; }) > 0) {
      ++revision_;
    }
  }

 private:
  struct Value {
    std::string bytes;
    int64_t revision;
    int64_t lease;
  };
  using Values = std::map<std::string, Value>;

  std::pair<Values::iterator, Values::iterator> Span(const auto& range)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    if (range.range_end().empty()) return values_.equal_range(range.key());
    return {values_.lower_bound(range.key()), values_.lower_bound(range.range_end())};
  }

  void Read(const etcdserverpb::TxnRequest::Range& range, etcdserverpb::TxnResponse::Range& out)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (auto [each, end] = Span(range); each != end; ++each) {
      out.set_count(out.count() + 1);
      if (range.count_only() || (range.limit() > 0 && out.count() > range.limit())) continue;
      etcdserverpb::KeyValue& found = *out.add_kvs();
      found.set_key(each->first);
      found.set_value(each->second.bytes);
      found.set_mod_revision(each->second.revision);
    }
  }

  Mutex mutex_;
  Values values_ ABSL_GUARDED_BY(mutex_);
  int64_t revision_ ABSL_GUARDED_BY(mutex_) = 1;
  int64_t leases_ ABSL_GUARDED_BY(mutex_) = 0;
};

// One server's connection to etcd, on which a test can lose, repeat or delay writes.
class FakeConnection final : public KeyValueStore {
 public:
  using Fault = std::function<absl::StatusOr<Result>(const Transaction&)>;

  explicit FakeConnection(KeyValueStore& etcd) : etcd_(etcd) {}

  // `fault` runs in place of the next transaction that changes something, or of each.
  void OnNextWrite(Fault fault, bool and_all_others = false) {
    const MutexLock lock(mutex_);
    fault_ = std::move(fault);
    lasting_ = and_all_others;
  }

  absl::StatusOr<Result> Run(const Transaction& transaction) override {
    const auto& operations = transaction.request().success();
    const bool reads = std::ranges::all_of(operations, [](auto& each) { return each.has_range(); });
    const Fault fault = reads ? nullptr : TakeFault();
    return fault ? fault(transaction) : etcd_.Run(transaction);
  }

  absl::Status Compact(int64_t revision) override { return etcd_.Compact(revision); }
  absl::StatusOr<int64_t> GrantLease(absl::Duration life) override {
    return etcd_.GrantLease(life);
  }
  absl::Status RenewLease(int64_t lease) override { return etcd_.RenewLease(lease); }
  void RevokeLease(int64_t lease) override { etcd_.RevokeLease(lease); }

 private:
  Fault TakeFault() {
    const MutexLock lock(mutex_);
    return lasting_ ? fault_ : std::exchange(fault_, nullptr);
  }

  KeyValueStore& etcd_;
  Mutex mutex_;
  Fault fault_ ABSL_GUARDED_BY(mutex_);
  bool lasting_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sdm::server::cluster
