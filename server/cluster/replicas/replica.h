#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>

#include "core/base/combiner.h"
#include "server/cluster/etcd/etcd_log.h"
#include "server/cluster/peers/membership.h"
#include "server/memory/hosted_memory.h"

namespace sdm::server::cluster {

// This server's copy of one memory, or of one part of it. It changes only by following the log in
// etcd: a change is checked here, appended there, and takes effect when its record comes back.
//
// Thread-safe.
class Replica {
 public:
  class Hold;

  // All the logs together should stay within `log_budget` bytes.
  Replica(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory, uint32_t kind_version,
          Store& store, Membership& members, uint64_t log_budget);

  // Its floor and its name may be out of date.
  const wire::Entry& entry() const { return entry_; }
  const std::shared_ptr<HostedMemory>& memory() const { return memory_; }
  const EtcdLog& log() const { return log_; }
  // Takes the name in `listed`, unless it has seen a later entry.
  void FollowName(const wire::Listed& listed);
  // Why it cannot apply the next record, if it cannot. OUT_OF_RANGE if the log has moved on.
  absl::Status problem() const;

  // Applies the log up to `position`, which it must have reached. Unless `wait` is set, it returns
  // early in place of waiting for a hold or another thread.
  absl::Status CatchUp(uint64_t position, bool wait = true);

  // As LocalMemory::Change.
  absl::StatusOr<std::string> Change(const RequestKey& key, absl::string_view change,
                                     const IsCancelled& cancelled);

  // Takes a snapshot, unless one is running or has just failed. A replica that cannot save holds no
  // log back.
  void Save();
  bool CanSave() const { return save_failed_at_ == 0; }

 private:
  struct Proposal;
  struct Stop {
    std::string owner;
    uint64_t position;
  };

  // Appends the first few of `waiting` as one batch, and returns how many.
  size_t Append(std::span<Proposal* const> waiting);
  absl::Status WaitForRoom();
  // The farthest that the holds allow. Needs mutex_.
  uint64_t Ceiling() const;
  // Applies some records towards `target`. Needs `lock`, and releases it meanwhile.
  absl::Status Advance(uint64_t target, std::unique_lock<std::mutex>& lock);

  const wire::Entry entry_;
  const std::shared_ptr<HostedMemory> memory_;
  const uint32_t kind_version_;
  Membership& members_;
  const uint64_t log_budget_;
  EtcdLog log_;
  Combiner<Proposal> appends_;
  std::atomic<int64_t> save_failed_at_ = 0;  // In Unix seconds, or 0.

  mutable std::mutex mutex_;  // Guards all that follows.
  std::condition_variable changed_;
  int64_t named_at_ = 0;  // The revision of the entry that gave the memory its name.
  bool advancing_ = false;
  uint64_t applied_;
  uint64_t begun_;  // `applied_`, or one more while a record is being applied.
  absl::Status problem_;
  std::deque<wire::Batch> batches_;            // Appended or read, and perhaps not applied yet.
  std::map<std::string, Proposal*> awaiting_;  // By ticket.
  std::list<Stop> stops_;
};

// Keeps a replica from passing a position, so that all the parts of a memory can be read at one. It
// counts only while its owner is live, so a reader must check the position that it really reads at.
class Replica::Hold {
 public:
  Hold(Replica& replica, const std::string& owner_run);
  Hold(const Hold&) = delete;
  ~Hold();

  // Lets the replica come to `position`, and returns that; or a later one that it has reached.
  uint64_t MoveTo(uint64_t position);

 private:
  Replica& replica_;
  std::list<Stop>::iterator stop_;
};

}  // namespace sdm::server::cluster
