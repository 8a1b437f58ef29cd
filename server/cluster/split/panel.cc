#include "server/cluster/split/panel.h"

#include <algorithm>

#include "core/binary/parts.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_kind.h"
#include "server/storage/stored_message.h"

namespace sdm::server::cluster {

Panel::Panel(const Node& node, std::shared_ptr<Replica> own, uint64_t position,
             IsCancelled cancelled)
    : node_(node),
      entry_(own->entry()),
      cancelled_(std::move(cancelled)),
      own_(node, std::move(own)),
      seats_(node.shards()),
      position_(position) {}

absl::Status Panel::Send(uint32_t shard, wire::Question& question) {
  question.set_name(entry_.name());
  *question.mutable_entry() = entry_;
  question.set_shard(shard);
  question.set_asker(node_.members.self().run());
  question.set_position(position_);
  if (shard == node_.shard()) return absl::OkStatus();
  Seat& seat = seats_[shard];
  if (seat.stream != nullptr) {
    seat.stream->Write(question);  // Receive tells of a failure.
    return absl::OkStatus();
  }
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Member> members,
                       node_.members.Candidates(shard, node_.members.NextTurn()));
  seat.member = members.front();
  seat.stream = node_.members.Open(seat.member, question, UntilCancelled(cancelled_));
  return absl::OkStatus();
}

absl::Status Panel::Receive(uint32_t shard, const wire::Question& question, wire::Answer& answer) {
  if (shard == node_.shard()) return own_.Answer(question, answer);
  absl::Status status = seats_[shard].stream->Expect(answer);
  if (!absl::IsUnavailable(status)) return status;
  node_.members.NoteFailure(seats_[shard].member);
  return ShardError(shard, status);
}

// Each part stops at the position asked or, if it is past that, where it is. So a second round, at
// the highest of those, finds them all there. A part waits only for holds at lower positions, and
// all questions go out before any wait, so panels cannot wait for each other in a circle.
absl::StatusOr<std::vector<wire::Answer>> Panel::Ask(wire::Question question) {
  for (int round = settled_ ? 1 : 0; round < 2; ++round) {
    std::vector<wire::Answer> answers(seats_.size());
    for (uint32_t shard = 0; shard < seats_.size(); ++shard)
      SDM_RETURN_IF_ERROR(Send(shard, question));
    for (uint32_t i = 0; i < seats_.size(); ++i) {
      const uint32_t shard = (node_.shard() + i) % seats_.size();  // Our own work comes first.
      SDM_RETURN_IF_ERROR(Receive(shard, question, answers[shard]));
    }
    const uint64_t highest =
        std::ranges::max_element(answers, {}, &wire::Answer::position)->position();
    settled_ = true;
    if (highest == position_) return answers;
    position_ = highest;
  }
  return absl::UnavailableError("a shard moved on during the read");
}

absl::StatusOr<wire::Answer> Panel::AskOne(uint32_t shard, wire::Question question) {
  wire::Answer answer;
  SDM_RETURN_IF_ERROR(Send(shard, question));
  SDM_RETURN_IF_ERROR(Receive(shard, question, answer));
  return answer;
}

absl::StatusOr<std::shared_ptr<Replica>> FindPart(const Node& node, Call& call,
                                                  absl::string_view name, absl::string_view id) {
  SDM_ASSIGN_OR_RETURN(const auto hosted, call.Find(kBinaryKind, name, id));
  return ReplicaOf(node, *hosted);
}

absl::Status WithFailover(absl::FunctionRef<absl::Status()> work) {
  constexpr int kTries = 4;
  absl::Status status = work();
  for (int tries = 1; tries < kTries && absl::IsUnavailable(status); ++tries) status = work();
  return status;
}

absl::StatusOr<std::string> ChangeForParts(const Node& node, const Replica& own,
                                           absl::string_view change) {
  const BinaryMemory& part = FixedSideOf(own);
  stored::BinaryChange for_parts;
  SDM_RETURN_IF_ERROR(ParseChange(change, for_parts));
  const PackedRows rows =
      PackedRows::Check(for_parts.write().addresses(), part.config().address_bits, "")
          .value_or(PackedRows());
  // Nearly every row selects something here, so the other shards are seldom asked.
  wire::SiftRequest unstored;
  unstored.set_name(own.entry().name());
  *unstored.mutable_entry() = own.entry();
  // Rows that are malformed or too many are refused later, in the usual words.
  for (size_t row = 0; row < rows.size() && rows.size() <= part.max_write_rows(); ++row) {
    if (!SelectsAny(part, rows[row])) unstored.add_addresses(rows[row].data(), rows[row].size());
  }
  const auto sift = [&](const wire::Member& member) -> absl::Status {
    if (unstored.addresses().empty()) return absl::OkStatus();
    unstored.set_shard(member.shard());
    wire::SiftResponse sifted;
    const std::unique_ptr<Stream> stream = node.members.Open(member, unstored);
    stream->EndWrites();
    SDM_RETURN_IF_ERROR(stream->Expect(sifted));
    unstored.mutable_addresses()->Swap(sifted.mutable_addresses());
    return absl::OkStatus();
  };
  for (uint32_t shard = 0; shard < node.shards(); ++shard) {
    if (shard != node.shard()) SDM_RETURN_IF_ERROR(node.members.TryEach(shard, sift));
  }
  for_parts.set_unstored_rows(unstored.addresses_size());
  return for_parts.SerializeAsString();
}

}  // namespace sdm::server::cluster
