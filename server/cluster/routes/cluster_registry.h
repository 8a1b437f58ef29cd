#pragma once

#include "server/cluster/node/node.h"

namespace sdm::server::cluster {

// The cluster's memories, as ordinary routes see them. It finds those that this server has a
// replica of, and the router sends it no call about another.
class ClusterRegistry final : public Registry {
 public:
  // `listed`, unless null, was read from etcd after the call that this serves began.
  explicit ClusterRegistry(const Node& node, const wire::Listed* listed = nullptr)
      : node_(node), listed_(listed) {}

  const Host& host() const override { return node_.host; }
  bool IsReady() const override { return node_.replicas.tried_all(); }
  absl::StatusOr<Listing> Find(absl::string_view name, absl::string_view id = "") const override;
  std::vector<Listing> List(absl::string_view after_name, size_t count) const override;
  absl::Status CheckCreate(absl::string_view name, size_t bytes) const override;
  absl::StatusOr<Listing> Create(absl::string_view name, const RequestKey& key, IfTaken if_taken,
                                 Builder build) override;
  absl::Status Rename(absl::string_view name, absl::string_view id, absl::string_view new_name,
                      const RequestKey& key) override;
  absl::Status Delete(absl::string_view name, absl::string_view id,
                      absl::string_view request_id) override;
  absl::StatusOr<std::string> Change(HostedMemory& memory, const RequestKey& key,
                                     absl::string_view change,
                                     const IsCancelled& cancelled) override;

 private:
  const Node& node_;
  const wire::Listed* const listed_;
};

}  // namespace sdm::server::cluster
