#pragma once

#include <optional>

#include "core/binary/binary_memory.h"
#include "server/cluster/node/node.h"
#include "server/storage/chunks.h"

namespace sdm::server::cluster {

// Answers one asker's questions about this server's part of a split memory. From the first question
// until its destruction, the part stays at the position that it last gave. Not thread-safe.
class Witness {
 public:
  Witness(const Node& node, std::shared_ptr<Replica> replica)
      : node_(node), replica_(std::move(replica)) {}

  absl::Status Answer(const wire::Question& question, wire::Answer& answer);

 private:
  absl::Status Save();

  const Node& node_;
  const std::shared_ptr<Replica> replica_;
  std::optional<Replica::Pin> hold_;
  std::optional<FileChunks> saved_;
};

// The part's settings and addresses never change, so they can be used without its lock.
const BinaryMemory& FixedSideOf(const Replica& replica);

}  // namespace sdm::server::cluster
