#include <fcntl.h>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "common/random_id.h"
#include "core/binary/parts.h"
#include "server/binary/binary_model.h"
#include "server/cluster/routes/cluster_registry.h"
#include "server/memory/catalogue.h"
#include "server/process/logging.h"
#include "server/storage/data_directory.h"

// A new memory is first made durable on every live server that will hold it, and only then listed.
namespace sdm::server::cluster {
namespace {

// Sends the same bytes to several servers. It leaves out those that are unavailable, which will
// copy from a sibling later, and fails once a shard has none left.
class Broadcast {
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

  absl::Status Send(absl::string_view bytes) {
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
  return ForEachChunk(ChunksOf(std::move(file)), [&](std::string chunk) {
    part.set_data(std::move(chunk));
    return call.Send(part);
  });
}

absl::StatusOr<Listing> ListingOf(const Node& node, const wire::Entry& created) {
  absl::StatusOr<Listing> listing = ClusterRegistry(node).Find(created.name(), created.id());
  if (!absl::IsNotFound(listing.status())) return listing;
  return Listing{IdentityOf(created), NoSuchMemoryError(created.name())};
}

// Has `install` fill in and install a staged entry, and lists it.
absl::StatusOr<Listing> AddEntry(const Node& node, absl::string_view name, const RequestKey& key,
                                 IfTaken if_taken,
                                 absl::FunctionRef<absl::Status(wire::Entry&)> install) {
  SDM_ASSIGN_OR_RETURN(std::optional<wire::Entry> earlier,
                       node.store.CheckNew(name, key, if_taken, node.max_memories));
  if (earlier) return ListingOf(node, *earlier);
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
  SDM_RETURN_IF_ERROR(added.status());
  return ListingOf(node, *added);
}

// Sets what a new entry says of the memory's content.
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

// Sends a snapshot of the whole memory to the live servers that will hold a share and lack it.
absl::Status Distribute(const Node& node, const wire::Entry& entry, const Chunks& snapshot) {
  SDM_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, node.members.FreshView());
  Broadcast broadcast(node, entry, *view);
  SDM_RETURN_IF_ERROR(ForEachChunk(snapshot, std::bind_front(&Broadcast::Send, &broadcast)));
  return broadcast.Finish();
}

// Places a memory by the start of its snapshot. What that takes is reserved in `held`.
absl::Status PlaceSnapshot(const Node& node, ByteSource& snapshot, Reservation& held,
                           wire::Entry& entry) {
  SnapshotReader reader(snapshot);
  SDM_ASSIGN_OR_RETURN(const SnapshotHeader header, reader.ReadHeader());
  bool split = false;
  if (header.identity.kind == kBinaryKind.name && header.kind_version <= kBinaryKind.version) {
    StateReader in(reader.frames(), [&](size_t bytes) { return held.Grow(bytes); });
    RequestWindow().Load(in);
    SDM_ASSIGN_OR_RETURN(const BinarySettings settings,
                         BinarySettings::Load(in, header.kind_version));
    split = !settings.share && CanSplit(settings.config, node.shards());
  }
  Place(node, header.identity.kind, header.position, split, entry);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Listing> ClusterRegistry::Create(absl::string_view name, const RequestKey& key,
                                                IfTaken if_taken, Builder build) {
  return AddEntry(node_, name, key, if_taken, [&](wire::Entry& entry) {
    SDM_ASSIGN_OR_RETURN(MemoryState state, build());
    Place(node_, state.kind->name, state.position, /*split=*/false, entry);
    SDM_RETURN_IF_ERROR(node_.replicas.Install(entry, std::move(state)));
    SDM_ASSIGN_OR_RETURN(
        auto file,
        File::Open(DataDirectory::SnapshotIn(node_.replicas.FolderOf(entry.id())), O_RDONLY));
    return Distribute(node_, entry, ChunksOf(std::move(file)));
  });
}

// It is split if it can be. Any other memory lives whole on this server's shard.
absl::StatusOr<Listing> ClusterRegistry::Restore(absl::string_view name, const RequestKey& key,
                                                 IfTaken if_taken,
                                                 absl::FunctionRef<absl::StatusOr<Chunks>()> open) {
  return AddEntry(node_, name, key, if_taken, [&](wire::Entry& entry) {
    SDM_ASSIGN_OR_RETURN(Chunks snapshot, open());
    Reservation held(node_.host.budget);
    SDM_RETURN_IF_ERROR(Peek(
        snapshot, [&](ByteSource& start) { return PlaceSnapshot(node_, start, held, entry); }));
    return Distribute(node_, entry, snapshot);
  });
}

void AddCreationRoutes(const Node& node, Routes& routes) {
  AddNodeRoute(node, routes, Install);
  AddNodeRoute(node, routes, Copy);
}

}  // namespace sdm::server::cluster
