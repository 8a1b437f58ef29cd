#pragma once

#include "server/binary/location_set.h"
#include "server/cluster/node.h"

// What a cluster's registry does differently for a split memory. `own` is this server's part.
namespace sdm::server::cluster {

// As Registry::ReadAllParts.
absl::StatusOr<uint64_t> ReadShardedLocations(const Node& node, const std::shared_ptr<Replica>& own,
                                              const IsCancelled& cancelled,
                                              const LocationReader& read);

// The snapshot that a single server would write, joined as it is read from those of the parts.
absl::StatusOr<Chunks> OpenJoinedSnapshot(const Node& node, const std::shared_ptr<Replica>& own,
                                          const IsCancelled& cancelled);

// A write as the parts log it. UNAVAILABLE if a shard has no live replica.
absl::StatusOr<std::string> ChangeForParts(const Node& node, const Replica& own,
                                           absl::string_view change);

}  // namespace sdm::server::cluster
