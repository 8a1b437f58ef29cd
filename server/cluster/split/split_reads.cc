#include <algorithm>

#include "core/binary/parts.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_steps.h"
#include "server/binary/fixed_model.h"
#include "server/cluster/split/panel.h"
#include "server/cluster/split/split_routes.h"

// The reads of BinaryService, for a split memory.
namespace sdm::server::cluster {
namespace {

absl::Status WithPanel(const Node& node, Call& call, const std::shared_ptr<Replica>& own,
                       absl::FunctionRef<absl::Status(Panel&)> work) {
  return WithFailover([&] {
    Panel panel(node, own, own->memory()->vitals().position, call.cancelled());
    return work(panel);
  });
}

absl::StatusOr<std::vector<Tally>> CollectVotes(Panel& panel, const v1::ReadRequest& options,
                                                std::span<const Cue> cues, VoteRule rule) {
  wire::Question question;
  wire::Question::Vote& vote = *question.mutable_vote();
  *vote.mutable_read() = options;
  vote.set_cap(rule.cap);
  for (const Cue& cue : cues) {
    vote.add_cues(cue.bits.data(), cue.bits.size());
    vote.add_known()->assign(cue.known.begin(), cue.known.end());
  }
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Answer> answers, panel.Ask(std::move(question)));
  std::vector<Tally> totals(cues.size());
  for (const wire::Answer& answer : answers) {
    if (std::cmp_not_equal(answer.tallies_size(), cues.size()))
      return absl::InternalError("a shard left out votes");
    for (int i = 0; i < answer.tallies_size(); ++i) {
      const wire::Answer::Tally& part = answer.tallies(i);
      Tally tally{part.voters(),
                  {part.sums().begin(), part.sums().end()},
                  {part.unwritten(), part.weights(), part.capped_writes()},
                  {part.probabilities().begin(), part.probabilities().end()},
                  {part.selected().begin(), part.selected().end()}};
      if (&answer == answers.data()) {
        totals[i] = std::move(tally);
      } else {
        totals[i].Add(tally);
      }
    }
  }
  return totals;
}

absl::StatusOr<Background> CollectBackground(Panel& panel) {
  wire::Question question;
  question.set_background(true);
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Answer> answers, panel.Ask(question));
  Background all;
  for (const wire::Answer& answer : answers) {
    if (!answer.has_background()) return absl::UnavailableError("a shard runs an older release");
    const wire::Answer::Background& part = answer.background();
    all += {part.locations(),
            {part.locations_by_writes().begin(), part.locations_by_writes().end()},
            {part.scaled_counters().begin(), part.scaled_counters().end()},
            part.selected_share()};
  }
  return all;
}

absl::Status Read(const Node& node, Call& call, const v1::ReadRequest& request,
                  v1::ReadResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, request.name(), request.memory_id()));
  const BinaryMemory& part = FixedSideOf(*own);
  SDM_ASSIGN_OR_RETURN(const ParsedRead read,
                       ParsedRead::From(call, request, *own->memory()->Read<FixedModel>()));
  v1::ReadRequest without_rows = request;
  without_rows.clear_addresses();
  without_rows.clear_mask();
  // A part's sums and probabilities then fill half a message at most.
  const size_t cues_per_poll = (2 << 20) / (2 * sizeof(double) * part.config().data_bits);
  return WithPanel(node, call, own, [&](Panel& panel) -> absl::Status {
    Background background;
    if (RuleFor(part.config(), read.options) == ReadRule::kCentred) {
      SDM_ASSIGN_OR_RETURN(background, CollectBackground(panel));
    }
    const auto poll = [&](std::span<const Cue> current, VoteRule rule) {
      return CollectVotes(panel, without_rows, current, rule);
    };
    SDM_ASSIGN_OR_RETURN(const auto results,
                         RecallAcrossParts(part, read.cues, read.options, background, cues_per_poll,
                                           poll, call.cancelled()));
    DescribeRecall(results, read.options.with_selected, response);
    return absl::OkStatus();
  });
}

absl::Status Write(const Node& node, Call& call, const v1::WriteRequest& request,
                   v1::WriteResponse& response) {
  return WriteAndReadBack(call, request, std::bind_front(Read, std::cref(node), std::ref(call)),
                          response);
}

struct Summary {
  WriteTotals totals;
  Usage usage;
  uint32_t counter_bytes = 0;
  uint64_t position = 0;
};

absl::Status Summarize(Panel& panel, Summary& all) {
  wire::Question question;
  question.set_summary(true);
  SDM_ASSIGN_OR_RETURN(const std::vector<wire::Answer> answers, panel.Ask(question));
  all = {.position = panel.position()};
  for (const wire::Answer& answer : answers) {
    const wire::Answer::Summary& part = answer.summary();
    all.totals = {part.rows(),
                  part.unstored_rows(),
                  all.totals.selections + part.selections(),
                  {part.ones().begin(), part.ones().end()}};
    all.usage += {part.used_locations(), part.writes(), part.squared_writes(), part.most_writes()};
    all.counter_bytes = std::max(all.counter_bytes, part.counter_bytes());
  }
  return absl::OkStatus();
}

absl::Status DescribeSplit(const Node& node, const Replica& own, v1::BinaryMemory& out) {
  DescribeConfig(FixedSideOf(own).config(), out);
  return DescribeAcrossShards(node, own.entry(), *out.mutable_memory());
}

absl::Status GetBinaryMemory(const Node& node, Call& call,
                             const v1::GetBinaryMemoryRequest& request,
                             v1::GetBinaryMemoryResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, request.name(), request.memory_id()));
  return DescribeSplit(node, *own, *response.mutable_binary_memory());
}

absl::Status GetBinaryStats(const Node& node, Call& call, const v1::GetBinaryStatsRequest& request,
                            v1::GetBinaryStatsResponse& response) {
  SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, request.name(), request.memory_id()));
  Summary summary;
  SDM_RETURN_IF_ERROR(
      WithPanel(node, call, own, [&](Panel& panel) { return Summarize(panel, summary); }));
  const BinaryConfig& config = FixedSideOf(*own).config();
  DescribeStats(MeasureStats(config, summary.totals, summary.usage), config, response);
  return DescribeSplit(node, *own, *response.mutable_binary_memory());
}

absl::Status ListInformativeLocations(const Node& node, Call& call,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response) {
  using Location = v1::ListInformativeLocationsResponse::Location;
  SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, request.name(), request.memory_id()));
  return WithPanel(node, call, own, [&](Panel& panel) -> absl::Status {
    wire::Question question;
    *question.mutable_informative() = request;
    if (!request.has_min_writes()) {
      Summary summary;
      SDM_RETURN_IF_ERROR(Summarize(panel, summary));
      question.mutable_informative()->set_min_writes(summary.usage.DefaultMinWrites());
    }
    SDM_ASSIGN_OR_RETURN(const std::vector<wire::Answer> answers, panel.Ask(question));
    for (const wire::Answer& answer : answers) response.MergeFrom(answer.informative());
    auto& best = *response.mutable_locations();
    std::sort(best.begin(), best.end(), [](const Location& a, const Location& b) {
      return IsMoreInformative({a.location(), a.writes(), a.probability(), a.r(), a.weight()},
                               {b.location(), b.writes(), b.probability(), b.r(), b.weight()});
    });
    while (std::cmp_greater(best.size(), InformativeCount(request))) best.RemoveLast();
    return absl::OkStatus();
  });
}

// No panel sits while a part is sent, so that a slow client holds up no write.
absl::Status ExportBinaryMemory(const Node& node, Call& call,
                                const v1::ExportBinaryMemoryRequest& request,
                                v1::ExportBinaryMemoryResponse& /*part*/) {
  SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, request.name(), request.memory_id()));
  Summary summary;
  SDM_RETURN_IF_ERROR(
      WithPanel(node, call, own, [&](Panel& panel) { return Summarize(panel, summary); }));
  wire::Question question;
  question.mutable_locations()->set_counter_bytes(summary.counter_bytes);
  for (uint32_t shard = 0; shard < node.shards(); ++shard) {
    const uint32_t count = RangeOfPart(FixedSideOf(*own).config(), shard, node.shards()).count;
    wire::Answer answer;
    for (uint32_t first = 0; first < count; first += answer.locations().writes_size()) {
      question.mutable_locations()->set_first(first);
      SDM_RETURN_IF_ERROR(WithFailover([&]() -> absl::Status {
        SDM_ASSIGN_OR_RETURN(
            answer, Panel(node, own, summary.position, call.cancelled()).AskOne(shard, question));
        return answer.position() == summary.position ? absl::OkStatus() : ExportInterruptedError();
      }));
      if (shard == 0 && first == 0) {
        *answer.mutable_locations()->mutable_header() =
            ExportHeader(FixedSideOf(*own).config(), summary.totals);
      }
      SDM_RETURN_IF_ERROR(call.Send(answer.locations()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

void AddSplitReadRoutes(NodeRoutes& routes) {
  routes.Add(routes.split, Read);
  routes.Add(routes.split, Write);
  routes.Add(routes.split, GetBinaryMemory);
  routes.Add(routes.split, GetBinaryStats);
  routes.Add(routes.split, ListInformativeLocations);
  routes.Add(routes.split, ExportBinaryMemory);
}

}  // namespace sdm::server::cluster
