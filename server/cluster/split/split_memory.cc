#include "server/cluster/split/split_memory.h"

#include <algorithm>
#include <deque>

#include "core/binary/parts.h"
#include "internal/binary.pb.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_model.h"
#include "server/cluster/split/scatter_gather.h"
#include "server/storage/stored_message.h"

namespace sdm::server::cluster {
namespace {

using Replies = std::vector<wire::PartReply>;

// The parts' locations, as one set. Not thread-safe.
class ShardedLocations final : public LocationSet, private VoteSource {
 public:
  ShardedLocations(const BinaryMemory& settings, ScatterGather& parts, bool first_try)
      : settings_(settings), parts_(parts), first_try_(first_try) {}

  absl::Status Read(PackedRows cues, const RecallOptions& options, const IsCancelled& cancelled,
                    v1::ReadResponse& response) const override {
    // A read this short is seldom overtaken by a change, and costs little to repeat.
    if (first_try_ && cues.size() <= 4 && options.iterations <= 1) parts_.LetPartsMoveOn();
    SDM_ASSIGN_OR_RETURN(const auto results, Recall(settings_, *this, cues, options, cancelled));
    DescribeRecall(results, options.with_selected, response);
    return absl::OkStatus();
  }

  absl::StatusOr<LocationSummary> Summarize() const override {
    wire::PartQuery query;
    query.set_summary(true);
    SDM_ASSIGN_OR_RETURN(const Replies replies, parts_.AskAll(query));
    LocationSummary all{settings_.config().locations};
    for (const wire::PartReply& reply : replies) {
      const wire::PartReply::Summary& part = reply.summary();
      all.totals = {part.rows(),
                    part.unstored_rows(),
                    all.totals.selections + part.selections(),
                    {part.ones().begin(), part.ones().end()}};
      all.usage += {part.used_locations(), part.writes(), part.squared_writes(), part.most_writes(),
                    part.counter_bytes()};
    }
    return all;
  }

  absl::StatusOr<v1::ListInformativeLocationsResponse> ListInformative(
      const v1::ListInformativeLocationsRequest& request) const override {
    wire::PartQuery query;
    *query.mutable_informative() = request;
    SDM_ASSIGN_OR_RETURN(const Replies replies, parts_.AskAll(query));
    v1::ListInformativeLocationsResponse all;
    for (const wire::PartReply& reply : replies) all.MergeFrom(reply.informative());
    auto& best = *all.mutable_locations();
    std::sort(best.begin(), best.end(), [](const auto& a, const auto& b) {
      return IsMoreInformative({a.location(), a.writes(), a.probability(), a.r(), a.weight()},
                               {b.location(), b.writes(), b.probability(), b.r(), b.weight()});
    });
    while (std::cmp_greater(best.size(), InformativeCount(request))) best.RemoveLast();
    return all;
  }

  absl::StatusOr<v1::ExportBinaryMemoryResponse> Export(uint32_t first,
                                                        uint32_t counter_bytes) const override {
    const auto start_of = [&](uint32_t shard) {
      return RangeOfPart(settings_.config(), shard, parts_.shards()).first;
    };
    uint32_t shard = parts_.shards() - 1;
    while (start_of(shard) > first) --shard;
    wire::PartQuery query;
    query.mutable_locations()->set_first(first - start_of(shard));
    query.mutable_locations()->set_counter_bytes(counter_bytes);
    SDM_ASSIGN_OR_RETURN(wire::PartReply reply, parts_.AskOne(shard, query));
    return std::move(*reply.mutable_locations());
  }

 private:
  absl::StatusOr<const Background*> GetBackground() const override {
    wire::PartQuery query;
    query.set_background(true);
    SDM_ASSIGN_OR_RETURN(const Replies replies, parts_.AskAll(query));
    background_ = {};
    for (const wire::PartReply& reply : replies) {
      if (!reply.has_background()) return absl::UnavailableError("a shard runs an older release");
      const wire::PartReply::Background& part = reply.background();
      background_ += {part.locations(),
                      {part.locations_by_writes().begin(), part.locations_by_writes().end()},
                      {part.scaled_counters().begin(), part.scaled_counters().end()},
                      part.selected_share()};
    }
    return &background_;
  }

  // A part's sums and probabilities then fill half a message at most.
  size_t cues_per_pass() const override {
    return std::min<size_t>(64, (2 << 20) / (2 * sizeof(double) * settings_.config().data_bits));
  }

  absl::Status Count(std::span<const Cue> cues, const TallyOptions& options,
                     Take take) const override {
    wire::PartQuery query;
    wire::PartQuery::Vote& vote = *query.mutable_vote();
    *vote.mutable_read() = ToRequest(options);
    vote.set_cap(options.rule.cap);
    for (const Cue& cue : cues) {
      vote.add_cues(cue.bits.data(), cue.bits.size());
      vote.add_known()->assign(cue.known.begin(), cue.known.end());
    }
    SDM_ASSIGN_OR_RETURN(const Replies replies, parts_.AskAll(query));
    for (const wire::PartReply& reply : replies) {
      if (std::cmp_not_equal(reply.tallies_size(), cues.size()))
        return absl::InternalError("a shard left out votes");
    }
    for (int i = 0; i < replies[0].tallies_size(); ++i) {
      Tally total = ToTally(replies[0].tallies(i));
      for (const wire::PartReply& reply : std::span(replies).subspan(1))
        total.Add(ToTally(reply.tallies(i)));
      take(i, std::move(total));
    }
    return absl::OkStatus();
  }

  static Tally ToTally(const wire::PartReply::Tally& part) {
    return {part.voters(),
            {part.sums().begin(), part.sums().end()},
            {part.unwritten(), part.weights(), part.capped_writes()},
            {part.probabilities().begin(), part.probabilities().end()},
            {part.selected().begin(), part.selected().end()}};
  }

  const BinaryMemory& settings_;
  ScatterGather& parts_;
  const bool first_try_;
  mutable Background background_;
};

// Runs `work` again while it is UNAVAILABLE, since other replicas may do better.
absl::Status WithFailover(absl::FunctionRef<absl::Status()> work) {
  constexpr int kTries = 4;
  absl::Status status = work();
  for (int tries = 1; tries < kTries && absl::IsUnavailable(status); ++tries) status = work();
  return status;
}

// A part's snapshot, read from its server's disk.
struct SavedPart {
  SavedPart(ScatterGather& parts, uint32_t shard)
      : source([&parts, shard]() -> absl::StatusOr<std::string> {
          wire::PartQuery query;
          query.set_next_saved_bytes(true);
          SDM_ASSIGN_OR_RETURN(wire::PartReply reply, parts.AskOne(shard, query));
          return std::move(*reply.mutable_saved_bytes());
        }) {}

  ChunkSource source;
  SnapshotReader reader{source};
  StateReader in{reader.frames()};
};

absl::Status JoinSnapshots(ScatterGather& parts, ByteSink& sink) {
  std::deque<SavedPart> saved;
  std::vector<StateReader*> models;
  SnapshotHeader header{};
  RequestWindow requests;
  BinarySettings settings;
  for (uint32_t shard = 0; shard < parts.shards(); ++shard) {
    SavedPart& part = saved.emplace_back(parts, shard);
    SDM_ASSIGN_OR_RETURN(header, part.reader.ReadHeader());
    if (header.position != parts.position())
      return absl::UnavailableError("a shard moved on too soon");
    if (header.kind_version != kBinaryKind.version)
      return absl::UnavailableError("a shard runs another release of sdm-server");
    requests = {};  // Every part has the same.
    requests.Load(part.in);
    SDM_ASSIGN_OR_RETURN(settings, BinarySettings::Load(part.in, header.kind_version));
    part.in.Require(settings.share == Share{shard, parts.shards()}, "it is not this shard's part");
    models.push_back(&part.in);
  }
  return WriteWholeSnapshot(header, requests, settings.config, sink, [&](StateWriter& out) {
    return JoinSaves(settings.config, models, out);
  });
}

}  // namespace

absl::StatusOr<uint64_t> ReadShardedLocations(const Node& node, const std::shared_ptr<Replica>& own,
                                              const IsCancelled& cancelled,
                                              const LocationReader& read) {
  std::optional<ScatterGather> parts;
  SDM_RETURN_IF_ERROR(WithFailover([&] {
    const bool first_try = !parts.has_value();
    return read(ShardedLocations(SettingsOf(*own), parts.emplace(node, own, cancelled), first_try));
  }));
  return parts->position();
}

absl::StatusOr<Chunks> OpenJoinedSnapshot(const Node& node, const std::shared_ptr<Replica>& own,
                                          const IsCancelled& cancelled) {
  std::shared_ptr<ScatterGather> parts;
  const auto save = [&] {
    parts = std::make_shared<ScatterGather>(node, own, cancelled);
    wire::PartQuery query;
    SDM_RETURN_IF_ERROR(parts->AskAll(query).status());
    query.set_save(true);
    return parts->AskAll(query).status();
  };
  SDM_RETURN_IF_ERROR(WithFailover(save));
  return ChunksWrittenBy([parts](ByteSink& sink) { return JoinSnapshots(*parts, sink); });
}

absl::StatusOr<std::string> ChangeForParts(const Node& node, const Replica& own,
                                           absl::string_view change) {
  const BinaryMemory& part = SettingsOf(own);
  stored::BinaryChange for_parts;
  SDM_RETURN_IF_ERROR(ParseChange(change, for_parts));
  const PackedRows rows =
      PackedRows::Check(for_parts.write().addresses(), part.config().address_bits, "")
          .value_or(PackedRows());
  // Nearly every row selects something here, so the other shards are seldom asked.
  wire::FindUnstoredRequest unstored;
  unstored.set_name(own.entry().name());
  *unstored.mutable_entry() = own.entry();
  // Rows that are malformed or too many are refused later, in the usual words.
  for (size_t row = 0; row < rows.size() && rows.size() <= part.max_write_rows(); ++row) {
    if (!SelectsAny(part, rows[row])) unstored.add_addresses(rows[row].data(), rows[row].size());
  }
  const auto ask = [&](const wire::Member& member) -> absl::Status {
    if (unstored.addresses().empty()) return absl::OkStatus();
    unstored.set_shard(member.shard());
    wire::FindUnstoredResponse reply;
    const std::unique_ptr<Stream> stream = node.members.Open(member, unstored);
    stream->EndWrites();
    SDM_RETURN_IF_ERROR(stream->Expect(reply));
    unstored.mutable_addresses()->Swap(reply.mutable_addresses());
    return absl::OkStatus();
  };
  for (uint32_t shard = 0; shard < node.shards(); ++shard) {
    if (shard != node.shard()) SDM_RETURN_IF_ERROR(node.members.TryEach(shard, ask));
  }
  for_parts.set_unstored_rows(unstored.addresses_size());
  return for_parts.SerializeAsString();
}

}  // namespace sdm::server::cluster
