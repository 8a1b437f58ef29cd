#pragma once

#include <vector>

#include "server/cluster/split/witness.h"

namespace sdm::server::cluster {

// One replica of each shard of a split memory, all answering from one position of its log. Changes
// wait while a panel sits, as they wait for a read on a single server. Not thread-safe.
class Panel {
 public:
  // The position will be no earlier than `position`.
  Panel(const Node& node, std::shared_ptr<Replica> own, uint64_t position, IsCancelled cancelled);

  // Each shard's answer. The first call settles the position.
  absl::StatusOr<std::vector<wire::Answer>> Ask(wire::Question question);
  // One shard's answer, which may say that it is past the position.
  absl::StatusOr<wire::Answer> AskOne(uint32_t shard, wire::Question question);

  uint64_t position() const { return position_; }

 private:
  struct Seat {
    wire::Member member;
    std::unique_ptr<Stream> stream;
  };

  absl::Status Send(uint32_t shard, wire::Question& question);
  absl::Status Receive(uint32_t shard, const wire::Question& question, wire::Answer& answer);

  const Node& node_;
  const wire::Entry entry_;
  const IsCancelled cancelled_;
  Witness own_;
  std::vector<Seat> seats_;  // By shard. This server's stays empty.
  uint64_t position_;
  bool settled_ = false;
};

// This server's part of the split memory that a call names, up to date.
absl::StatusOr<std::shared_ptr<Replica>> FindPart(const Node& node, Call& call,
                                                  absl::string_view name, absl::string_view id);

// Runs `work`, which seats a panel, again while it is UNAVAILABLE and other replicas may do better.
absl::Status WithFailover(absl::FunctionRef<absl::Status()> work);

// A write as the parts log it. UNAVAILABLE if a shard has no live replica.
absl::StatusOr<std::string> ChangeForParts(const Node& node, const Replica& own,
                                           absl::string_view change);

}  // namespace sdm::server::cluster
