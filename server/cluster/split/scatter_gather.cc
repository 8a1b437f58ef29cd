#include "server/cluster/split/scatter_gather.h"

#include <algorithm>

namespace sdm::server::cluster {

ScatterGather::ScatterGather(const Node& node, const std::shared_ptr<Replica>& own,
                             IsCancelled cancelled)
    : node_(node),
      entry_(own->entry()),
      cancelled_(std::move(cancelled)),
      own_(node, own),
      peers_(node.shards()),
      position_(own->memory()->vitals().position) {}

absl::Status ScatterGather::Send(uint32_t shard, wire::PartQuery& query) {
  query.set_name(entry_.name());
  *query.mutable_entry() = entry_;
  query.set_shard(shard);
  query.set_asker(node_.members.self().run());
  query.set_position(position_);
  if (shard == node_.shard()) return absl::OkStatus();
  Peer& peer = peers_[shard];
  if (peer.stream != nullptr && pins_) {
    peer.stream->Write(query);  // Receive tells of a failure.
    return absl::OkStatus();
  }
  // A later query may rest on an earlier reply, which a replica of another release would not give.
  if (peer.stream == nullptr) {
    SDM_ASSIGN_OR_RETURN(const std::vector<wire::Member> members,
                         node_.members.Candidates(shard, node_.members.NextTurn()));
    peer.member = members.front();
  }
  if (pins_ || IsOlder(peer.member)) {
    peer.stream = node_.members.Open(peer.member, query, UntilCancelled(cancelled_));
    return absl::OkStatus();
  }
  wire::SinglePartQuery single;
  single.set_name(query.name());
  *single.mutable_query() = query;
  peer.stream = node_.members.Open(peer.member, single, UntilCancelled(cancelled_));
  return absl::OkStatus();
}

absl::Status ScatterGather::Receive(uint32_t shard, const wire::PartQuery& query,
                                    wire::PartReply& reply) {
  if (shard == node_.shard()) return own_.Reply(query, reply);
  absl::Status status = peers_[shard].stream->Expect(reply);
  if (!absl::IsUnavailable(status)) return status;
  node_.members.NoteFailure(peers_[shard].member);
  return ShardError(shard, status);
}

// Each part stops at the position asked or, if it is past that, where it is. So a second round, at
// the highest of those, finds them all there. A part waits only for reads at lower positions, and
// all queries go out before any wait, so reads cannot wait for each other in a circle.
absl::StatusOr<std::vector<wire::PartReply>> ScatterGather::Ask(uint32_t first, uint32_t count,
                                                                wire::PartQuery query) {
  for (int round = settled_ ? 1 : 0; round < 2; ++round) {
    std::vector<wire::PartReply> replies(count);
    for (uint32_t i = 0; i < count; ++i) SDM_RETURN_IF_ERROR(Send(first + i, query));
    for (uint32_t turn = 0; turn < count; ++turn) {
      const uint32_t i = (node_.shard() + turn) % count;  // Our own work comes first.
      SDM_RETURN_IF_ERROR(Receive(first + i, query, replies[i]));
    }
    const uint64_t highest =
        std::ranges::max_element(replies, {}, &wire::PartReply::position)->position();
    settled_ = true;
    if (highest == position_) return replies;
    position_ = highest;
  }
  return absl::UnavailableError("a shard moved on during the read");
}

absl::StatusOr<wire::PartReply> ScatterGather::AskOne(uint32_t shard,
                                                      const wire::PartQuery& query) {
  SDM_ASSIGN_OR_RETURN(std::vector<wire::PartReply> replies, Ask(shard, 1, query));
  return std::move(replies[0]);
}

}  // namespace sdm::server::cluster
