#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "server/cluster/etcd/key_value_store.h"

namespace sdm::server::cluster {

// The keys of one cluster. proto/internal/cluster.proto has their values. With an empty argument,
// each gives the prefix of all its kind.
class Layout {
 public:
  explicit Layout(absl::string_view cluster_name)
      : root_(absl::StrCat("/sdm/", cluster_name, "/")) {}

  std::string Config() const { return root_ + "cluster"; }
  std::string Member(absl::string_view address) const {
    return absl::StrCat(root_, "nodes/", address);
  }
  std::string Entry(absl::string_view name) const { return absl::StrCat(root_, "memories/", name); }
  std::string Head(absl::string_view name) const { return absl::StrCat(root_, "heads/", name); }
  std::string Staged(absl::string_view id) const { return absl::StrCat(root_, "staged/", id); }
  std::string Receipt(absl::string_view request_id) const {
    return absl::StrCat(root_, "requests/", request_id);
  }
  std::string Batch(absl::string_view id, uint64_t last) const {
    return absl::StrCat(root_, "logs/", id, "/", absl::Dec(last, absl::kZeroPad20));
  }
  // The batches whose last record is from `first` to `last`.
  Keys Batches(absl::string_view id, uint64_t first, uint64_t last = UINT64_MAX - 1) const {
    return {Batch(id, first), Batch(id, last + 1)};
  }

 private:
  std::string root_;
};

template <typename Value>
absl::StatusOr<Value> Parse(const etcdserverpb::KeyValue& stored) {
  Value value;
  if (value.ParseFromString(stored.value())) return value;
  return absl::DataLossError(absl::StrCat("etcd holds a damaged ", value.GetTypeName()));
}

}  // namespace sdm::server::cluster
