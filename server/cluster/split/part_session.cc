#include "server/cluster/split/part_session.h"

#include <fcntl.h>

#include "common/random_id.h"
#include "core/binary/parts.h"
#include "server/binary/binary_messages.h"
#include "server/binary/fixed_model.h"

namespace sdm::server::cluster {
namespace {

absl::StatusOr<PackedRow> AddressIn(absl::string_view bytes, const BinaryMemory& part) {
  SDM_ASSIGN_OR_RETURN(const PackedRows rows,
                       PackedRows::Check(bytes, part.config().address_bits, "a cue"));
  if (rows.size() != 1) return absl::InternalError("a cue is not one row");
  return rows[0];
}

absl::Status Vote(const BinaryMemory& part, const wire::PartQuery::Vote& vote,
                  wire::PartReply& reply) {
  SDM_ASSIGN_OR_RETURN(const RecallOptions read, ToRecallOptions(vote.read(), part.config()));
  std::vector<Cue> cues(vote.cues_size());
  for (int i = 0; i < vote.cues_size(); ++i) {
    SDM_ASSIGN_OR_RETURN(cues[i].bits, AddressIn(vote.cues(i), part));
    if (i >= vote.known_size() || vote.known(i).empty()) continue;
    SDM_ASSIGN_OR_RETURN(cues[i].known, AddressIn(vote.known(i), part));
  }
  // A server of release 0.1 may leave the rule to us, and means its own default.
  TallyOptions options{
      {read.rule.value_or(ReadRule::kLogOdds)}, read.with_probabilities, read.with_selected};
  if (vote.has_cap()) options.rule.cap = vote.cap();
  std::vector<Tally> tallies(cues.size());
  SDM_RETURN_IF_ERROR(LocalVotes(part).Count(
      cues, options, [&](size_t i, Tally tally) { tallies[i] = std::move(tally); }));
  for (const Tally& tally : tallies) {
    wire::PartReply::Tally& out = *reply.add_tallies();
    out.set_voters(tally.voters);
    out.set_unwritten(tally.load.unwritten);
    out.set_weights(tally.load.weights);
    out.set_capped_writes(tally.load.capped_writes);
    out.mutable_sums()->Add(tally.sums.begin(), tally.sums.end());
    out.mutable_probabilities()->Add(tally.probabilities.begin(), tally.probabilities.end());
    out.mutable_selected()->Add(tally.selected.begin(), tally.selected.end());
  }
  return absl::OkStatus();
}

absl::Status Summarize(const LocationSet& locations, wire::PartReply::Summary& out) {
  SDM_ASSIGN_OR_RETURN(const LocationSummary summary, locations.Summarize());
  out.set_rows(summary.totals.rows);
  out.set_unstored_rows(summary.totals.unstored_rows);
  out.set_selections(summary.totals.selections);
  out.mutable_ones()->Add(summary.totals.ones.begin(), summary.totals.ones.end());
  out.set_used_locations(summary.usage.used_locations);
  out.set_writes(summary.usage.writes);
  out.set_squared_writes(summary.usage.squared_writes);
  out.set_most_writes(summary.usage.most_writes);
  out.set_counter_bytes(summary.usage.counter_bytes);
  return absl::OkStatus();
}

void DescribeBackground(const Background& background, wire::PartReply::Background& out) {
  out.set_locations(background.locations);
  out.set_selected_share(background.selected_share);
  out.mutable_locations_by_writes()->insert(background.locations_by_writes.begin(),
                                            background.locations_by_writes.end());
  out.mutable_scaled_counters()->Add(background.scaled_counters.begin(),
                                     background.scaled_counters.end());
}

// A save has fixed its position by the time that it writes.
class ReleasingSink final : public ByteSink {
 public:
  ReleasingSink(ByteSink& sink, std::optional<Replica::Pin>& pin) : sink_(sink), pin_(pin) {}

  absl::Status Append(absl::string_view bytes) override {
    pin_.reset();
    return sink_.Append(bytes);
  }

 private:
  ByteSink& sink_;
  std::optional<Replica::Pin>& pin_;
};

absl::Status ServeSession(const Node& node, Call& call, const wire::PartQuery& first,
                          wire::PartReply& reply) {
  SDM_ASSIGN_OR_RETURN(auto replica, node.replicas.Serving(first.entry(), first.shard()));
  PartSession session(node, std::move(replica));
  wire::PartQuery query = first;
  for (bool arrived = true; arrived;) {
    reply.Clear();
    SDM_RETURN_IF_ERROR(session.Reply(query, reply));
    SDM_RETURN_IF_ERROR(call.Send(reply));
    SDM_ASSIGN_OR_RETURN(arrived, call.Receive(query));
  }
  return absl::OkStatus();
}

absl::Status ServeOnce(const Node& node, Call& /*call*/, const wire::SinglePartQuery& request,
                       wire::PartReply& reply) {
  const wire::PartQuery& query = request.query();
  SDM_ASSIGN_OR_RETURN(auto replica, node.replicas.Serving(query.entry(), query.shard()));
  return PartSession(node, std::move(replica)).Reply(query, reply);
}

absl::Status FindUnstored(const Node& node, Call& /*call*/,
                          const wire::FindUnstoredRequest& request,
                          wire::FindUnstoredResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto replica, node.replicas.Serving(request.entry(), request.shard()));
  const BinaryMemory& part = SettingsOf(*replica);
  for (const std::string& bytes : request.addresses()) {
    SDM_ASSIGN_OR_RETURN(const PackedRow address, AddressIn(bytes, part));
    if (!SelectsAny(part, address)) response.add_addresses(bytes);
  }
  return absl::OkStatus();
}

}  // namespace

const BinaryMemory& SettingsOf(const Replica& replica) {
  return replica.memory()->Read<FixedModel>()->memory();
}

absl::Status PartSession::Reply(const wire::PartQuery& query, wire::PartReply& reply) {
  reply.set_position(query.position());
  if (query.next_saved_bytes() && saved_) {
    SDM_ASSIGN_OR_RETURN(*reply.mutable_saved_bytes(), saved_());
    return absl::OkStatus();
  }
  if (query.save()) {
    const std::shared_ptr<const View> view = node_.members.view();
    const wire::Member* asker = view->Find(query.asker());
    if (asker != nullptr && IsOlder(*asker)) return NotUpgradedError(*asker);
    // Writes must not wait through another snapshot. If the part moves on, the asker starts again.
    replica_->memory()->AwaitSnapshot([this] { pin_.reset(); });
  }
  if (!pin_) pin_.emplace(*replica_, query.asker());
  reply.set_position(pin_->MoveTo(query.position()));
  if (reply.position() != query.position()) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(replica_->CatchUp(query.position()));
  if (query.save()) return Save();

  const auto model = replica_->memory()->Read<FixedModel>();
  reply.set_position(model.position());
  if (reply.position() != query.position()) return absl::OkStatus();
  const BinaryMemory& part = model->memory();
  if (query.has_vote()) return Vote(part, query.vote(), reply);
  if (query.background()) DescribeBackground(part.background(), *reply.mutable_background());
  const LocationSet& locations = model->own_locations();
  if (query.summary()) return Summarize(locations, *reply.mutable_summary());
  if (query.has_informative()) {
    SDM_ASSIGN_OR_RETURN(*reply.mutable_informative(),
                         locations.ListInformative(query.informative()));
  } else if (query.has_locations()) {
    SDM_ASSIGN_OR_RETURN(
        *reply.mutable_locations(),
        locations.Export(query.locations().first(), query.locations().counter_bytes()));
  }
  return absl::OkStatus();
}

// It goes through a nameless file, so that a slow client holds up no write.
absl::Status PartSession::Save() {
  const std::filesystem::path path = node_.replicas.FolderOf(replica_->entry().id()) / RandomId();
  SDM_ASSIGN_OR_RETURN(auto file, File::Open(path, O_RDWR | O_CREAT | O_EXCL));
  Discard(path);
  ReleasingSink sink(*file, pin_);
  SDM_RETURN_IF_ERROR(replica_->memory()->WriteSnapshot(sink));
  saved_ = ChunksOf(std::move(file));
  return absl::OkStatus();
}

void AddPartRoutes(const Node& node, Routes& routes) {
  AddNodeRoute(node, routes, ServeSession);
  AddNodeRoute(node, routes, ServeOnce);
  AddNodeRoute(node, routes, FindUnstored);
}

}  // namespace sdm::server::cluster
