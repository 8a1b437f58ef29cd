#pragma once

#include "server/cluster/node/node.h"

// A new memory is first made durable on every live server that will hold it, and only then listed.
namespace sdm::server::cluster {

// As Registry::Create and Registry::Restore. A repeat returns the first call's entry. A restored
// memory is split if it can be; any other lives whole on this server's shard.
absl::StatusOr<wire::Entry> CreateEntry(const Node& node, absl::string_view name,
                                        const RequestKey& key, IfTaken if_taken,
                                        Registry::Builder build);
absl::StatusOr<wire::Entry> RestoreEntry(const Node& node, absl::string_view name,
                                         const RequestKey& key, IfTaken if_taken,
                                         absl::FunctionRef<absl::StatusOr<Chunks>()> open);

void AddCreationRoutes(const Node& node, Routes& routes);

}  // namespace sdm::server::cluster
