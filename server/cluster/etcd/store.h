#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>

#include "core/base/combiner.h"
#include "internal/cluster.pb.h"
#include "server/cluster/etcd/layout.h"
#include "server/memory/registry.h"

namespace sdm::server::cluster {

// Of what servers keep in etcd and send to each other. Release 0.1 has format 1.
inline constexpr uint32_t kClusterFormat = 2;

inline constexpr absl::string_view kCompactionAdvice =
    "logs are trimmed only as fast as etcd is compacted, and this server may not compact it; give "
    "its user the root role, or start etcd with --auto-compaction-retention";

// All but the logs, as of one revision of etcd.
struct View {
  // Null unless it is live.
  const wire::Member* Find(absl::string_view run) const;
  bool IsLive(absl::string_view run) const { return Find(run) != nullptr; }

  int64_t revision = 0;
  std::vector<wire::Member> members;             // In order of address.
  std::map<std::string, wire::Listed> memories;  // By name.
  std::set<std::string> ids;                     // Of those, and of the ones being created.
  uint64_t log_bytes = 0;                        // Of all the logs together.
  size_t logs = 0;                               // Those that are not empty.
};

inline uint64_t LogBytes(const wire::Listed& listed) {
  return listed.head().offset() - listed.entry().floor_offset();
}

inline bool HasShare(const wire::Entry& entry, uint32_t shard) {
  return entry.split() || entry.shard() == shard;
}

inline bool CanCompute(const wire::Member& member, const wire::Entry& entry) {
  return entry.arithmetic().empty() || entry.arithmetic() == member.arithmetic();
}

inline bool IsOlder(const wire::Member& member) { return member.format() < kClusterFormat; }
absl::Status NotUpgradedError(const wire::Member& member);

inline Identity IdentityOf(const wire::Entry& entry) {
  return {entry.name(), entry.id(), entry.kind(), absl::FromUnixMicros(entry.create_micros())};
}

// The cluster's config, members and catalogue in etcd. Thread-safe.
class Store {
 public:
  Store(KeyValueStore& etcd, absl::string_view cluster_name);

  KeyValueStore& etcd() { return etcd_; }
  const Layout& layout() const { return layout_; }

  // Reads the config, or writes it if this is the first server. Call it first, until it succeeds.
  absl::StatusOr<wire::ClusterConfig> Open(uint32_t shards);

  // Returns `known` if nothing has changed since.
  absl::StatusOr<std::shared_ptr<const View>> ReadView(std::shared_ptr<const View> known);
  // Sees all that was acknowledged before the call. Concurrent calls share a read of etcd.
  absl::StatusOr<wire::Listed> Find(absl::string_view name);

  // Gives the memory of an earlier call with this key, or checks that there is room for `name`.
  absl::StatusOr<std::optional<wire::Entry>> CheckNew(absl::string_view name, const RequestKey& key,
                                                      IfTaken if_taken, size_t max_memories);
  // Servers keep the files of a staged memory, though it is not listed yet. Returns the revision.
  absl::StatusOr<int64_t> Stage(const std::string& id, int64_t lease);
  void Unstage(const std::string& id);
  // Lists a staged memory. Returns it, or the one that a concurrent repeat listed first.
  absl::StatusOr<wire::Entry> Add(const wire::Entry& entry, int64_t staged_at,
                                  const RequestKey& key, IfTaken if_taken);
  // Moves the entry and the head of its log. The records are kept by id, and stay where they are.
  absl::Status Rename(absl::string_view name, absl::string_view id, absl::string_view new_name,
                      const RequestKey& key);
  absl::Status Remove(absl::string_view name, absl::string_view id, const RequestKey& key);
  // ABORTED unless the entry is still that of `listed`.
  absl::Status Replace(const wire::Listed& listed, const wire::Entry& entry);

  // OK once etcd has no history before `revision`. Only a root user may compact, so for others that
  // is once etcd has done so by itself.
  absl::Status Compact(int64_t revision);
  // Whether the last Compact failed for want of that right.
  bool awaits_compaction() const { return awaits_compaction_; }

 private:
  struct Lookup;

  size_t ReadTogether(std::span<Lookup* const> waiting);
  // UNAVAILABLE while a server of an older release is live. After an OK, none can join.
  absl::Status FinishUpgrade();
  absl::StatusOr<std::optional<wire::Entry>> FindReceipt(const RequestKey& key);
  // Makes `transaction` depend on there being no receipt, and write it.
  absl::Status AddReceipt(const RequestKey& key, const wire::Entry& entry,
                          Transaction& transaction);

  KeyValueStore& etcd_;
  const Layout layout_;
  std::string cluster_id_;  // Set by Open.
  Combiner<Lookup> lookups_;
  std::atomic<bool> awaits_compaction_ = false;
  std::once_flag warned_;
};

}  // namespace sdm::server::cluster
