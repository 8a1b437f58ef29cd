#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "server/cluster/replicas/replica.h"

namespace sdm::server::cluster {

// The replicas of this server, each with its snapshot in a folder named by its memory's id.
// Thread-safe.
class Replicas {
 public:
  Replicas(std::filesystem::path folder, const Host& host, Store& store, Membership& members,
           uint64_t log_budget)
      : folder_(std::move(folder)),
        host_(host),
        store_(store),
        members_(members),
        log_budget_(log_budget) {}

  uint64_t log_budget() const { return log_budget_; }
  std::filesystem::path FolderOf(const std::string& id) const { return folder_ / id; }

  // UNAVAILABLE, with the cause, unless this server has a sound replica that agrees with `entry`.
  absl::StatusOr<std::shared_ptr<Replica>> Serving(const wire::Entry& entry) const;
  // The same for a server that was asked as one of `shard`.
  absl::StatusOr<std::shared_ptr<Replica>> Serving(const wire::Entry& entry, uint32_t shard) const;
  // Sound or not. Null if there is none.
  std::shared_ptr<Replica> Find(const std::string& id) const;
  std::vector<std::shared_ptr<Replica>> All() const;
  // Whether a replica is being loaded or copied.
  bool IsArriving(const std::string& id) const;

  // Both keep a new memory's share, durably. `snapshot` is of the whole memory.
  absl::Status Install(const wire::Entry& entry, MemoryState state);
  absl::Status Install(const wire::Entry& entry, ByteSource& snapshot);

  // Brings a listed memory's replica from the disk, in place of one that does not serve. Once this
  // server is `announced`, it may also copy from a sibling or take the memory over.
  absl::Status Recover(const wire::Entry& entry, bool announced);
  // Whether each memory that was listed when this server joined has been through Recover since.
  bool tried_all() const { return tried_all_; }
  void NoteTriedAll() { tried_all_ = true; }

  // Removes the replicas and folders of memories that are neither listed nor being created.
  void Sweep();
  // The same, even for a memory that was deleted a moment ago. Its RAM may be needed.
  void SweepNow() {
    if (members_.FreshView().ok()) Sweep();
  }

 private:
  class Claim;

  absl::Status Fetch(const wire::Listed& listed, bool announced);
  // OUT_OF_RANGE if the snapshot is ahead of the log.
  absl::Status Load(const wire::Listed& listed);
  absl::Status Copy(const wire::Entry& entry, const wire::Member& sibling);
  absl::Status TakeOver(const wire::Listed& listed);
  // `whole` tells a snapshot of the whole memory from one of this shard's share.
  absl::StatusOr<MemoryState> Read(const wire::Entry& entry, SnapshotReader& reader,
                                   const SnapshotHeader& header, bool whole) const;
  absl::Status SaveAndServe(const wire::Entry& entry, MemoryState state);
  void Serve(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory, uint32_t kind_version);
  void Unload(const std::string& id);

  const std::filesystem::path folder_;
  const Host host_;
  Store& store_;
  Membership& members_;
  const uint64_t log_budget_;
  std::atomic<bool> tried_all_ = false;

  std::mutex sweep_mutex_;    // Held through a sweep, so that its end means that the RAM is free.
  mutable std::mutex mutex_;  // Guards all that follows, which is by id.
  std::map<std::string, std::shared_ptr<Replica>> replicas_;
  std::map<std::string, absl::Status> problems_;  // Why the last Recover failed.
  std::set<std::string> claimed_;                 // One thread is at work on their folders.
};

}  // namespace sdm::server::cluster
