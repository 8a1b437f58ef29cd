#include "server/cluster/etcd/key_value_store.h"

#include "absl/strings/match.h"

namespace sdm::server::cluster {

namespace pb = etcdserverpb;

pb::TxnRequest::Operation& Transaction::Add() {
  return in_else_ ? *request_.add_failure() : *request_.add_success();
}

Transaction& Transaction::If(const std::string& key, int64_t last_changed_at) {
  pb::TxnRequest::Compare& compare = *request_.add_compare();
  compare.set_target(pb::TxnRequest::Compare::MOD);
  compare.set_key(key);
  compare.set_mod_revision(last_changed_at);
  return *this;
}

Transaction& Transaction::Get(const Keys& keys, int64_t limit) {
  pb::TxnRequest::Range& range = *Add().mutable_range();
  range.set_key(keys.first);
  range.set_range_end(keys.end);
  range.set_limit(limit);
  return *this;
}

Transaction& Transaction::GetAt(const std::string& key, int64_t revision) {
  pb::TxnRequest::Range& range = *Add().mutable_range();
  range.set_key(key);
  range.set_revision(revision);
  return *this;
}

Transaction& Transaction::Count(const Keys& keys) {
  pb::TxnRequest::Range& range = *Add().mutable_range();
  range.set_key(keys.first);
  range.set_range_end(keys.end);
  range.set_count_only(true);
  return *this;
}

Transaction& Transaction::Put(const std::string& key, std::string value, int64_t lease) {
  pb::TxnRequest::Put& put = *Add().mutable_put();
  put.set_key(key);
  put.set_value(std::move(value));
  put.set_lease(lease);
  return *this;
}

Transaction& Transaction::Delete(const Keys& keys) {
  pb::TxnRequest::DeleteRange& range = *Add().mutable_delete_range();
  range.set_key(keys.first);
  range.set_range_end(keys.end);
  return *this;
}

Transaction& Transaction::Else() {
  in_else_ = true;
  return *this;
}

bool IsEtcdFull(const absl::Status& status) {
  return absl::StrContains(status.message(), "database space exceeded");
}

}  // namespace sdm::server::cluster
