#pragma once

#include "server/cluster/node.h"

namespace sdm::server::cluster {

// The cluster's memories, as ordinary routes see them. It serves those that this server has a
// replica of, and only describes, renames and deletes the others.
class ClusterRegistry final : public Registry {
 public:
  // `listed`, unless null, was read from etcd after the call that this serves began, or else
  // rests on `assumption`.
  explicit ClusterRegistry(const Node& node, const wire::Listed* listed = nullptr,
                           Assumption* assumption = nullptr)
      : node_(node), listed_(listed), assumption_(assumption) {}

  const Host& host() const override { return node_.host; }
  bool IsReady() const override {
    return node_.replicas.tried_all() && node_.members.reaches_etcd();
  }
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

  uint32_t shards() const override { return node_.shards(); }
  absl::Status Describe(const Listing& listing, v1::Memory& out) const override;
  absl::StatusOr<std::vector<v1::Memory>> DescribePage(absl::string_view after_name, size_t count,
                                                       bool with_usage) const override;
  absl::StatusOr<Chunks> OpenSnapshot(std::shared_ptr<HostedMemory> memory,
                                      const IsCancelled& cancelled) const override;
  absl::StatusOr<Listing> Restore(absl::string_view name, const RequestKey& key, IfTaken if_taken,
                                  absl::FunctionRef<absl::StatusOr<Chunks>()> open) override;
  absl::StatusOr<uint64_t> ReadAllParts(const HostedMemory& part, const IsCancelled& cancelled,
                                        const LocationReader& read) const override;

 private:
  // UNAVAILABLE if the replica has been dropped since the call found its memory.
  absl::StatusOr<std::shared_ptr<Replica>> ReplicaOf(const HostedMemory& memory) const;

  const Node& node_;
  const wire::Listed* const listed_;
  Assumption* const assumption_;
};

// What other servers ask when they create, copy and describe memories.
void AddCreationRoutes(const Node& node, Routes& routes);
void AddListingRoutes(const Node& node, Routes& routes);

}  // namespace sdm::server::cluster
