#pragma once

#include "server/cluster/node/node.h"

// Describes memories from the reports of their shards, whichever of those are down. The RAM is that
// of one replica of each shard.
namespace sdm::server::cluster {

// As Registry::Describe and Registry::DescribePage.
absl::Status DescribeAcrossShards(const Node& node, const Identity& identity, v1::Memory& out);
absl::StatusOr<std::vector<v1::Memory>> DescribePageAcrossShards(const Node& node,
                                                                 absl::string_view after_name,
                                                                 size_t count, bool with_usage);

void AddListingRoutes(const Node& node, Routes& routes);

}  // namespace sdm::server::cluster
