#pragma once

#include <atomic>
#include <filesystem>
#include <map>

#include "server/cluster/replicas/replica.h"
#include "server/memory/key_locks.h"

namespace sdm::server::cluster {

// The replicas of this server, each with its snapshot in a folder named by its memory's id.
// Thread-safe.
class Replicas {
 public:
  // `load_part` loads this shard's part of a split memory, from a snapshot of it or of the whole.
  Replicas(std::filesystem::path folder, const Host& host, SnapshotReader::Loader load_part,
           Store& store, Membership& members, uint64_t log_budget)
      : folder_(std::move(folder)),
        host_(host),
        load_part_(std::move(load_part)),
        store_(store),
        members_(members),
        log_budget_(log_budget) {}

  WallClock& clock() const { return host_.clock; }
  uint64_t log_budget() const { return log_budget_; }
  std::filesystem::path FolderOf(const std::string& id) const { return folder_ / id; }

  // UNAVAILABLE, with the cause, unless this server has a sound replica that agrees with `entry`.
  absl::StatusOr<std::shared_ptr<Replica>> Serving(const wire::Entry& entry) const;
  // The same for a server that was asked as one of `shard`.
  absl::StatusOr<std::shared_ptr<Replica>> Serving(const wire::Entry& entry, uint32_t shard) const;
  // Sound or not. Null if there is none.
  std::shared_ptr<Replica> Find(const std::string& id) const;
  std::vector<std::shared_ptr<Replica>> All() const;
  // Reports how much of the log this server needs. Returns the replica if it serves, and otherwise
  // reports why not.
  std::shared_ptr<Replica> Survey(const wire::Entry& entry,
                                  wire::SurveyResponse::Report& report) const;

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
  absl::Status Fetch(const wire::Listed& listed, bool announced);
  // OUT_OF_RANGE if the snapshot is ahead of the log.
  absl::Status Load(const wire::Listed& listed);
  absl::Status Copy(const wire::Entry& entry, const wire::Member& sibling);
  absl::Status TakeOver(const wire::Listed& listed);
  // `check` may refuse a snapshot before its RAM is taken.
  absl::StatusOr<MemoryState> Read(
      const wire::Entry& entry, ByteSource& snapshot,
      absl::FunctionRef<absl::Status(const SnapshotHeader&)> check) const;
  absl::Status SaveAndServe(const wire::Entry& entry, MemoryState state);
  void Serve(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory);
  void Unload(const std::string& id);

  const std::filesystem::path folder_;
  const Host host_;
  const SnapshotReader::Loader load_part_;
  Store& store_;
  Membership& members_;
  const uint64_t log_budget_;
  std::atomic<bool> tried_all_ = false;

  KeyLocks folder_locks_;  // By id, as are the maps.
  Mutex sweep_mutex_;      // Held through a sweep, so that its end means that the RAM is free.
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Replica>> replicas_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, absl::Status> problems_ ABSL_GUARDED_BY(mutex_);  // Why Recover failed.
};

}  // namespace sdm::server::cluster
