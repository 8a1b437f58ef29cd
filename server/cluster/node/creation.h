#pragma once

#include "server/cluster/node/node.h"

// A new memory is first made durable on every live server that will hold it, and only then listed.
namespace sdm::server::cluster {

using SnapshotWriter = absl::FunctionRef<absl::Status(ByteSink&)>;

// Has `install` fill in and install a staged entry, and lists it. A repeat returns the first call's
// entry, without installing.
absl::StatusOr<wire::Entry> CreateEntry(const Node& node, absl::string_view name,
                                        const RequestKey& key,
                                        absl::FunctionRef<absl::Status(wire::Entry&)> install,
                                        IfTaken if_taken = IfTaken::kRefuse);

// Sets what a new entry says of the memory's content. A whole memory lives on this server's shard.
void Place(const Node& node, absl::string_view kind, uint64_t position, bool split,
           wire::Entry& entry);

// Sends a snapshot of the whole memory to the live servers that will hold a share and lack it.
absl::Status Distribute(const Node& node, const wire::Entry& entry, SnapshotWriter write);

}  // namespace sdm::server::cluster
