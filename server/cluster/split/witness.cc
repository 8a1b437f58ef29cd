#include "server/cluster/split/witness.h"

#include <fcntl.h>

#include "common/random_id.h"
#include "core/binary/parts.h"
#include "server/binary/binary_messages.h"
#include "server/binary/fixed_model.h"
#include "server/cluster/split/split_routes.h"

namespace sdm::server::cluster {
namespace {

absl::StatusOr<PackedRow> AddressIn(absl::string_view bytes, const BinaryMemory& part) {
  SDM_ASSIGN_OR_RETURN(const PackedRows rows,
                       PackedRows::Check(bytes, part.config().address_bits, "a cue"));
  if (rows.size() != 1) return absl::InternalError("a cue is not one row");
  return rows[0];
}

absl::Status Vote(const BinaryMemory& part, const wire::Question::Vote& vote,
                  wire::Answer& answer) {
  SDM_ASSIGN_OR_RETURN(const RecallOptions options, ToRecallOptions(vote.read(), part.config()));
  std::vector<Cue> cues(vote.cues_size());
  for (int i = 0; i < vote.cues_size(); ++i) {
    SDM_ASSIGN_OR_RETURN(cues[i].bits, AddressIn(vote.cues(i), part));
    if (i >= vote.known_size() || vote.known(i).empty()) continue;
    SDM_ASSIGN_OR_RETURN(cues[i].known, AddressIn(vote.known(i), part));
  }
  VoteRule rule{RuleFor(part.config(), options)};
  // An older asker knows no centring, and would take these for whole sums.
  if (rule.rule == ReadRule::kCentred && !vote.has_cap())
    return absl::UnavailableError("it runs a newer release");
  if (vote.has_cap()) rule.cap = vote.cap();
  for (const Tally& tally : TallyPart(part, cues, options, rule)) {
    wire::Answer::Tally& out = *answer.add_tallies();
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

void Summarize(const BinaryMemory& part, wire::Answer::Summary& out) {
  out.set_rows(part.totals().rows);
  out.set_unstored_rows(part.totals().unstored_rows);
  out.set_selections(part.totals().selections);
  out.mutable_ones()->Add(part.totals().ones.begin(), part.totals().ones.end());
  const Usage usage = MeasureUsage(part.counters());
  out.set_used_locations(usage.used_locations);
  out.set_writes(usage.writes);
  out.set_squared_writes(usage.squared_writes);
  out.set_most_writes(usage.most_writes);
  out.set_counter_bytes(WidestCounterBytes(part));
}

void DescribeBackground(const Background& background, wire::Answer::Background& out) {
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
  ReleasingSink(ByteSink& sink, std::optional<Replica::Pin>& hold) : sink_(sink), hold_(hold) {}

  absl::Status Append(absl::string_view bytes) override {
    hold_.reset();
    return sink_.Append(bytes);
  }

 private:
  ByteSink& sink_;
  std::optional<Replica::Pin>& hold_;
};

absl::Status Consult(const Node& node, Call& call, const wire::Question& first,
                     wire::Answer& answer) {
  SDM_ASSIGN_OR_RETURN(auto replica, node.replicas.Serving(first.entry(), first.shard()));
  Witness witness(node, std::move(replica));
  wire::Question question = first;
  for (bool arrived = true; arrived;) {
    answer.Clear();
    SDM_RETURN_IF_ERROR(witness.Answer(question, answer));
    SDM_RETURN_IF_ERROR(call.Send(answer));
    SDM_ASSIGN_OR_RETURN(arrived, call.Receive(question));
  }
  return absl::OkStatus();
}

absl::Status Sift(const Node& node, Call& /*call*/, const wire::SiftRequest& request,
                  wire::SiftResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto replica, node.replicas.Serving(request.entry(), request.shard()));
  const BinaryMemory& part = FixedSideOf(*replica);
  for (const std::string& bytes : request.addresses()) {
    SDM_ASSIGN_OR_RETURN(const PackedRow address, AddressIn(bytes, part));
    if (!SelectsAny(part, address)) response.add_addresses(bytes);
  }
  return absl::OkStatus();
}

}  // namespace

const BinaryMemory& FixedSideOf(const Replica& replica) {
  return replica.memory()->Read<FixedModel>()->memory();
}

absl::Status Witness::Answer(const wire::Question& question, wire::Answer& answer) {
  answer.set_position(question.position());
  if (question.next_saved_bytes() && saved_) {
    SDM_ASSIGN_OR_RETURN(*answer.mutable_saved_bytes(), saved_->Next());
    return absl::OkStatus();
  }
  // Writes must not wait through another snapshot. If the part moves on, the asker starts again.
  if (question.save()) replica_->memory()->AwaitSnapshot([this] { hold_.reset(); });
  if (!hold_) hold_.emplace(*replica_, question.asker());
  answer.set_position(hold_->MoveTo(question.position()));
  if (answer.position() != question.position()) return absl::OkStatus();
  SDM_RETURN_IF_ERROR(replica_->CatchUp(question.position()));
  if (question.save()) return Save();

  const auto model = replica_->memory()->Read<FixedModel>();
  answer.set_position(model.position());
  if (answer.position() != question.position()) return absl::OkStatus();
  const BinaryMemory& part = model->memory();
  if (question.has_vote()) return Vote(part, question.vote(), answer);
  if (question.has_informative()) {
    return model->ListInformative(question.informative(), *answer.mutable_informative());
  }
  if (question.background()) DescribeBackground(part.background(), *answer.mutable_background());
  if (question.summary()) Summarize(part, *answer.mutable_summary());
  if (question.has_locations() && question.locations().first() < part.range().count) {
    answer.mutable_locations()->set_counter_bytes(question.locations().counter_bytes());
    model->Export(question.locations().first(), *answer.mutable_locations());
  }
  return absl::OkStatus();
}

// It goes through a nameless file, so that a slow client holds up no write.
absl::Status Witness::Save() {
  const std::filesystem::path path = node_.replicas.FolderOf(replica_->entry().id()) / RandomId();
  SDM_ASSIGN_OR_RETURN(auto file, File::Open(path, O_RDWR | O_CREAT | O_EXCL));
  Discard(path);
  ReleasingSink sink(*file, hold_);
  SDM_RETURN_IF_ERROR(replica_->memory()->WriteSnapshot(sink));
  saved_.emplace(std::move(file));
  return absl::OkStatus();
}

void AddPartRoutes(NodeRoutes& routes) {
  routes.Add(routes.internal, Consult);
  routes.Add(routes.internal, Sift);
}

}  // namespace sdm::server::cluster
