#include <deque>

#include "absl/time/clock.h"
#include "core/binary/parts.h"
#include "server/admin/admin_steps.h"
#include "server/binary/binary_kind.h"
#include "server/binary/binary_messages.h"
#include "server/binary/binary_model.h"
#include "server/binary/binary_steps.h"
#include "server/cluster/node/creation.h"
#include "server/cluster/split/panel.h"
#include "server/cluster/split/split_routes.h"

// Creates, restores, backs up and clones split memories. Each of those is a stream of the whole
// memory's snapshot, which no server holds in RAM.
namespace sdm::server::cluster {
namespace {

absl::Status WriteSnapshot(const SnapshotHeader& header, const RequestWindow& requests,
                           ByteSink& sink,
                           absl::FunctionRef<absl::Status(StateWriter&)> save_model) {
  FrameWriter frames(sink);
  StateWriter out(frames);
  header.Save(out);
  requests.Save(out);
  absl::Status saved = save_model(out);
  SDM_RETURN_IF_ERROR(out.status());
  SDM_RETURN_IF_ERROR(saved);
  return frames.Finish();
}

absl::Status CreateSplit(const Node& node, Call& call, const BinaryCreation& creation,
                         v1::BinaryMemory& created) {
  const BinaryConfig& config = creation.config;
  const Call::NewMemory& request = creation.memory;
  DescribeConfig(config, created);
  v1::Memory& memory = *created.mutable_memory();
  if (request.validate_only) {
    size_t bytes = 0;  // In the end the last part's, which has the most blocks.
    for (uint32_t shard = 0; shard < node.shards(); ++shard) {
      bytes = BinaryMemory::BaseBytes(config.Narrowed(RangeOfPart(config, shard, node.shards()))) +
              MemoryState::kOverheadBytes;
      memory.set_ram_bytes(memory.ram_bytes() + bytes);
    }
    memory.set_name(std::string(request.name));
    memory.set_kind(std::string(kBinaryKind.name));
    return call.registry().CheckCreate(request.name, bytes);
  }
  const auto install = [&](wire::Entry& entry) {
    Place(node, kBinaryKind.name, 0, /*split=*/true, entry);
    return Distribute(node, entry, [&](ByteSink& sink) {
      return WriteSnapshot({IdentityOf(entry), kBinaryKind.version, 0, absl::Now()}, {}, sink,
                           [&](StateWriter& out) {
                             BinarySettings{config}.Save(out);
                             return SaveNewMemory(config, creation.rows(), call.pool(), out);
                           });
    });
  };
  SDM_ASSIGN_OR_RETURN(const wire::Entry entry,
                       CreateEntry(node, request.name, request.Key(), install));
  return DescribeAcrossShards(node, entry, memory);
}

template <typename Request, typename Response>
absl::Status Create(const Node& node, Call& call, const Request& request, Response& response) {
  SDM_ASSIGN_OR_RETURN(const BinaryCreation creation, BinaryCreation::Receive(call, request));
  v1::BinaryMemory& created = *response.mutable_binary_memory();
  return CanSplit(creation.config, node.shards()) ? CreateSplit(node, call, creation, created)
                                                  : creation.CreateWhole(call, created);
}

// Only the backup's settings tell who will hold it, so the bytes up to there are kept and sent
// again.
absl::Status RestoreMemory(const Node& node, Call& call, const v1::RestoreMemoryRequest& request,
                           v1::RestoreMemoryResponse& response) {
  Reservation held(node.host.budget);
  std::string start = request.data();
  v1::RestoreMemoryRequest part;
  ChunkSource source([&, given = size_t{0}]() mutable -> absl::StatusOr<std::string> {
    while (given == start.size()) {
      SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(part));
      if (!arrived) break;
      SDM_RETURN_IF_ERROR(held.Grow(part.data().size()));
      start += part.data();
    }
    return start.substr(std::exchange(given, start.size()));
  });
  SnapshotReader reader(source);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());

  const auto install = [&](wire::Entry& entry) -> absl::Status {
    bool split = false;
    if (header.identity.kind == kBinaryKind.name && header.kind_version <= kBinaryKind.version) {
      StateReader in(reader.frames(), [&](size_t bytes) { return held.Grow(bytes); });
      RequestWindow().Load(in);
      SDM_ASSIGN_OR_RETURN(const BinarySettings settings,
                           BinarySettings::Load(in, header.kind_version));
      split = !settings.share && CanSplit(settings.config, node.shards());
    }
    held.Settle(start.size());
    Place(node, header.identity.kind, header.position, split, entry);
    return Distribute(node, entry, [&](ByteSink& sink) -> absl::Status {
      SDM_RETURN_IF_ERROR(sink.Append(start));
      while (true) {
        SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(part));
        if (!arrived) return absl::OkStatus();
        SDM_RETURN_IF_ERROR(sink.Append(part.data()));
      }
    });
  };
  SDM_ASSIGN_OR_RETURN(
      const wire::Entry entry,
      CreateEntry(node, request.name(), KeyOf(request, header), install, IfTakenOf(request)));
  return DescribeAcrossShards(node, entry, *response.mutable_memory());
}

// A snapshot of each part, all of one position, waiting on their servers' disks.
class SavedParts {
 public:
  absl::Status Take(const Node& node, Call& call, absl::string_view name, absl::string_view id) {
    SDM_ASSIGN_OR_RETURN(const auto own, FindPart(node, call, name, id));
    shards_ = node.shards();
    return WithFailover([&]() -> absl::Status {
      panel_.emplace(node, own, own->memory()->vitals().position, call.cancelled());
      wire::Question question;
      SDM_RETURN_IF_ERROR(panel_->Ask(question).status());
      question.set_save(true);
      return panel_->Ask(question).status();
    });
  }

  uint64_t position() const { return panel_->position(); }

  // Writes the snapshot that a single server would.
  absl::Status Join(ByteSink& sink) {
    std::deque<Part> parts;
    std::vector<StateReader*> models;
    SnapshotHeader header{};
    RequestWindow requests;
    BinarySettings settings;
    for (uint32_t shard = 0; shard < shards_; ++shard) {
      Part& part = parts.emplace_back(*panel_, shard);
      SDM_ASSIGN_OR_RETURN(header, part.reader.ReadHeader());
      if (header.position != position()) return absl::UnavailableError("a shard moved on too soon");
      requests = {};  // Every part has the same.
      requests.Load(part.in);
      if (header.kind_version != kBinaryKind.version) {
        return absl::UnavailableError("a shard runs another release of sdm-server");
      }
      SDM_ASSIGN_OR_RETURN(settings, BinarySettings::Load(part.in, header.kind_version));
      part.in.Require(settings.share == Share{shard, shards_}, "it is not this shard's part");
      models.push_back(&part.in);
    }
    return WriteSnapshot(header, requests, sink, [&](StateWriter& out) {
      BinarySettings{settings.config}.Save(out);
      return JoinSaves(settings.config, models, out);
    });
  }

 private:
  struct Part {
    Part(Panel& panel, uint32_t shard)
        : source([&panel, shard]() -> absl::StatusOr<std::string> {
            wire::Question question;
            question.set_next_saved_bytes(true);
            SDM_ASSIGN_OR_RETURN(wire::Answer answer, panel.AskOne(shard, question));
            return std::move(*answer.mutable_saved_bytes());
          }) {}

    ChunkSource source;
    SnapshotReader reader{source};
    StateReader in{reader.frames()};
  };

  uint32_t shards_ = 0;
  std::optional<Panel> panel_;
};

absl::Status BackupMemory(const Node& node, Call& call, const v1::BackupMemoryRequest& request,
                          v1::BackupMemoryResponse& /*part*/) {
  SavedParts parts;
  SDM_RETURN_IF_ERROR(parts.Take(node, call, request.name(), request.memory_id()));
  BackupSink sink(call);
  return parts.Join(sink);
}

absl::Status CloneMemory(const Node& node, Call& call, const v1::CloneMemoryRequest& request,
                         v1::CloneMemoryResponse& response) {
  const auto install = [&](wire::Entry& entry) -> absl::Status {
    SavedParts parts;
    SDM_RETURN_IF_ERROR(parts.Take(node, call, request.name(), request.memory_id()));
    Place(node, kBinaryKind.name, parts.position(), /*split=*/true, entry);
    return Distribute(node, entry, [&](ByteSink& sink) { return parts.Join(sink); });
  };
  SDM_ASSIGN_OR_RETURN(const wire::Entry entry,
                       CreateEntry(node, request.new_name(), KeyOf(request), install));
  return DescribeAcrossShards(node, entry, *response.mutable_memory());
}

}  // namespace

void AddSplitAdminRoutes(NodeRoutes& routes) {
  routes.Add(routes.creating,
             Create<v1::CreateBinaryMemoryRequest, v1::CreateBinaryMemoryResponse>);
  routes.Add(routes.creating,
             Create<v1::CreateSeededMemoryRequest, v1::CreateSeededMemoryResponse>);
  routes.Add(routes.creating, RestoreMemory);
  routes.Add(routes.split, BackupMemory);
  routes.Add(routes.split, CloneMemory);
}

}  // namespace sdm::server::cluster
