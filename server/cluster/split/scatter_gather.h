#pragma once

#include <vector>

#include "server/cluster/split/part_session.h"

namespace sdm::server::cluster {

// Queries one replica of each shard of a split memory, all at one position of its log. Changes wait
// from the first query until its destruction, as they wait for a read on a single server. Not
// thread-safe.
class ScatterGather {
 public:
  // The position will be no earlier than that of `own`.
  ScatterGather(const Node& node, const std::shared_ptr<Replica>& own, IsCancelled cancelled);

  // Each shard's reply, in order. The first call of either kind settles the position.
  absl::StatusOr<std::vector<wire::PartReply>> AskAll(const wire::PartQuery& query) {
    return Ask(0, peers_.size(), query);
  }
  absl::StatusOr<wire::PartReply> AskOne(uint32_t shard, const wire::PartQuery& query);

  // From now on the other parts may move on between queries, which makes each query cheaper. If one
  // does, the query is UNAVAILABLE.
  void LetPartsMoveOn() {
    pins_ = false;
    settled_ = true;
  }

  uint32_t shards() const { return peers_.size(); }
  uint64_t position() const { return position_; }

 private:
  struct Peer {
    wire::Member member;
    std::unique_ptr<Stream> stream;
  };

  absl::StatusOr<std::vector<wire::PartReply>> Ask(uint32_t first, uint32_t count,
                                                   wire::PartQuery query);
  absl::Status Send(uint32_t shard, wire::PartQuery& query);
  absl::Status Receive(uint32_t shard, const wire::PartQuery& query, wire::PartReply& reply);

  const Node& node_;
  const wire::Entry entry_;
  const IsCancelled cancelled_;
  PartSession own_;
  std::vector<Peer> peers_;  // By shard. This server's stays empty.
  uint64_t position_;
  bool settled_ = false;
  bool pins_ = true;
};

}  // namespace sdm::server::cluster
