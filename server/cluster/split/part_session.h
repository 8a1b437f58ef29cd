#pragma once

#include <optional>

#include "core/binary/binary_memory.h"
#include "server/cluster/node.h"

namespace sdm::server::cluster {

// Answers one asker's queries about this server's part of a split memory. From the first query
// until its destruction, the part stays at the position that it last gave. Not thread-safe.
class PartSession {
 public:
  PartSession(const Node& node, std::shared_ptr<Replica> replica)
      : node_(node), replica_(std::move(replica)) {}

  absl::Status Reply(const wire::PartQuery& query, wire::PartReply& reply);

 private:
  absl::Status Save();

  const Node& node_;
  const std::shared_ptr<Replica> replica_;
  std::optional<Replica::Pin> pin_;
  Chunks saved_;
};

// The part's settings and addresses never change, so they can be used without its lock.
const BinaryMemory& SettingsOf(const Replica& replica);

// What the servers of a split memory ask each other.
void AddPartRoutes(const Node& node, Routes& routes);

}  // namespace sdm::server::cluster
