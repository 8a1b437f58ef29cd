#include "server/cluster/node/creation.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/random_id.h"
#include "server/binary/binary_kind.h"
#include "server/process/logging.h"
#include "server/storage/chunks.h"

namespace sdm::server::cluster {
namespace {

// Sends the same bytes to several servers. It leaves out those that are unavailable, which will
// copy from a sibling later, and fails once a shard has none left.
class Broadcast final : public ByteSink {
 public:
  Broadcast(const Node& node, const wire::Entry& entry, const View& view)
      : node_(node), entry_(entry) {
    wire::InstallRequest first;
    first.set_name(entry.name());
    *first.mutable_entry() = entry;
    const bool has_own = node.replicas.Find(entry.id()) != nullptr;
    holders_[node.shard()] = has_own ? 1 : 0;
    for (const wire::Member& member : view.members) {
      if (!HasShare(entry, member.shard()) || !CanCompute(member, entry) ||
          (has_own && member.run() == node.members.self().run())) {
        continue;
      }
      receivers_.push_back({member.shard(), node.members.Open(member, first)});
      ++holders_[member.shard()];
    }
  }

  absl::Status Append(absl::string_view bytes) override {
    wire::InstallRequest part;
    for (size_t at = 0; at < bytes.size(); at += kChunkBytes) {
      part.set_data(std::string(bytes.substr(at, kChunkBytes)));
      for (Receiver& receiver : receivers_) {
        if (receiver.stream != nullptr && !receiver.stream->Write(part))
          SDM_RETURN_IF_ERROR(Conclude(receiver));
      }
    }
    return CheckShards();
  }

  absl::Status Finish() {
    for (Receiver& receiver : receivers_) {
      if (receiver.stream != nullptr) receiver.stream->EndWrites();
    }
    for (Receiver& receiver : receivers_) {
      if (receiver.stream != nullptr) SDM_RETURN_IF_ERROR(Conclude(receiver));
    }
    return CheckShards();
  }

 private:
  struct Receiver {
    uint32_t shard;
    std::unique_ptr<Stream> stream;  // Null once it has answered.
  };

  absl::Status Conclude(Receiver& receiver) {
    wire::Bytes nothing;
    absl::Status status = std::exchange(receiver.stream, nullptr)->Expect(nothing);
    if (!absl::IsUnavailable(status)) return status;
    --holders_[receiver.shard];
    last_failure_ = status;
    return absl::OkStatus();
  }

  absl::Status CheckShards() {
    for (uint32_t shard = 0; shard < node_.shards(); ++shard) {
      if (HasShare(entry_, shard) && holders_[shard] == 0) return ShardError(shard, last_failure_);
    }
    return absl::OkStatus();
  }

  const Node& node_;
  const wire::Entry& entry_;
  std::vector<Receiver> receivers_;
  std::map<uint32_t, int> holders_;  // For each shard, the servers that have not failed.
  absl::Status last_failure_ = absl::UnavailableError("none is live");
};

absl::Status Install(const Node& node, Call& call, const wire::InstallRequest& request,
                     wire::Bytes& /*response*/) {
  node.replicas.SweepNow();
  ChunkSource source([&]() -> absl::StatusOr<std::string> {
    wire::InstallRequest part;
    SDM_RETURN_IF_ERROR(call.Receive(part).status());
    return std::move(*part.mutable_data());
  });
  return node.replicas.Install(request.entry(), source);
}

absl::Status Copy(const Node& node, Call& call, const wire::CopyRequest& request,
                  wire::Bytes& part) {
  SDM_ASSIGN_OR_RETURN(const auto replica, node.replicas.Serving(request.entry(), request.shard()));
  SDM_ASSIGN_OR_RETURN(auto file, replica->memory()->OpenFreshSnapshot());
  return FileChunks(std::move(file)).ForEach([&](std::string chunk) {
    part.set_data(std::move(chunk));
    return call.Send(part);
  });
}

}  // namespace

absl::StatusOr<wire::Entry> CreateEntry(const Node& node, absl::string_view name,
                                        const RequestKey& key,
                                        absl::FunctionRef<absl::Status(wire::Entry&)> install,
                                        IfTaken if_taken) {
  SDM_ASSIGN_OR_RETURN(std::optional<wire::Entry> earlier,
                       node.store.CheckNew(name, key, if_taken, node.max_memories));
  if (earlier) return *std::move(earlier);
  node.replicas.SweepNow();

  wire::Entry entry;
  entry.set_name(std::string(name));
  entry.set_id(RandomId());
  entry.set_create_micros(absl::ToUnixMicros(absl::Now()));
  absl::StatusOr<wire::Entry> added = [&]() -> absl::StatusOr<wire::Entry> {
    SDM_ASSIGN_OR_RETURN(const int64_t staged_at,
                         node.store.Stage(entry.id(), node.members.lease()));
    SDM_RETURN_IF_ERROR(install(entry));
    return node.store.Add(entry, staged_at, key, if_taken);
  }();
  if (added.ok() && added->id() == entry.id()) {
    LogInfo(absl::StrCat("created ", entry.kind(), " memory ", Quoted(name), ", id ", entry.id(),
                         entry.split() ? ", split over the shards" : ", whole on this shard"));
    if (if_taken == IfTaken::kReplace) node.replicas.SweepNow();
  } else {
    node.store.Unstage(entry.id());  // Each server then sweeps its share away.
  }
  return added;
}

void Place(const Node& node, absl::string_view kind, uint64_t position, bool split,
           wire::Entry& entry) {
  entry.set_kind(std::string(kind));
  entry.set_floor(position);
  entry.set_split(split);
  entry.set_shard(node.shard());
  if (kind == kBinaryKind.name) return;  // The one kind whose state is all integers.
  entry.set_arithmetic(node.members.self().arithmetic());
  entry.set_lineage(RandomId());
}

absl::Status Distribute(const Node& node, const wire::Entry& entry, SnapshotWriter write) {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, node.members.FreshView());
  Broadcast broadcast(node, entry, *view);
  SDM_RETURN_IF_ERROR(write(broadcast));
  return broadcast.Finish();
}

void AddCreationRoutes(NodeRoutes& routes) {
  routes.Add(routes.internal, Install);
  routes.Add(routes.internal, Copy);
}

}  // namespace sdm::server::cluster
