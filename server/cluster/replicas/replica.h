#pragma once

#include <deque>
#include <map>

#include "core/base/combiner.h"
#include "server/cluster/etcd/etcd_log.h"
#include "server/cluster/replicas/membership.h"
#include "server/memory/hosted_memory.h"

namespace sdm::server::cluster {

// What lets a change go ahead without first reading etcd: that no other server has touched the log
// since this one's streak. The change's own append puts that to the test.
struct Assumption {
  Streak streak;
  bool tested = false;  // The change is in the log, or may be. Otherwise it has done nothing.
};

// This server's copy of one memory, or of one part of it. It changes only by following the log in
// etcd: a change is checked here, appended there, and takes effect when its record comes back.
//
// Thread-safe.
class Replica {
 public:
  class Pin;

  // All the logs together should stay within `log_budget` bytes.
  Replica(const wire::Entry& entry, std::shared_ptr<HostedMemory> memory, Store& store,
          Membership& members, uint64_t log_budget);

  // Its floor and its name may be out of date.
  const wire::Entry& entry() const { return entry_; }
  const std::shared_ptr<HostedMemory>& memory() const { return memory_; }
  const EtcdLog& log() const { return log_; }
  // Takes the name in `listed`, unless it has seen a later entry.
  void FollowName(const wire::Listed& listed);
  // Why it cannot apply the next record, if it cannot. OUT_OF_RANGE if the log has moved on.
  absl::Status problem() const;

  // Applies the log up to `position`, which it must have reached. Unless `wait` is set, it returns
  // early in place of waiting for a pin or another thread.
  absl::Status CatchUp(uint64_t position, bool wait = true);

  // As LocalMemory::Change. UNAVAILABLE if `assumption` is given and turns out wrong.
  absl::StatusOr<std::string> Change(const RequestKey& key, absl::string_view change,
                                     const IsCancelled& cancelled,
                                     Assumption* assumption = nullptr);

 private:
  struct Proposal;

  // Appends the first few of `waiting` as one batch, and returns how many.
  size_t Append(std::span<Proposal* const> waiting);
  absl::Status WaitForRoom();
  // The farthest that the pins allow.
  uint64_t Ceiling() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Applies some records towards `target`, and releases mutex_ meanwhile.
  absl::Status Advance(uint64_t target) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const wire::Entry entry_;
  const std::shared_ptr<HostedMemory> memory_;
  Membership& members_;
  const uint64_t log_budget_;
  EtcdLog log_;
  Combiner<Proposal> appends_;

  mutable Mutex mutex_;
  CondVar changed_;
  // The revision of the entry that gave the memory its name.
  int64_t named_at_ ABSL_GUARDED_BY(mutex_) = 0;
  bool advancing_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t applied_ ABSL_GUARDED_BY(mutex_);
  uint64_t begun_ ABSL_GUARDED_BY(mutex_);  // One more while a record is being applied.
  absl::Status problem_ ABSL_GUARDED_BY(mutex_);
  // Appended or read, and not all applied yet.
  std::deque<wire::Batch> batches_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Proposal*> awaiting_ ABSL_GUARDED_BY(mutex_);  // By ticket.
  std::vector<const Pin*> pins_ ABSL_GUARDED_BY(mutex_);
};

// Keeps a replica from passing a position, so that all the parts of a memory can be read at one. It
// counts only while its owner is live, so a reader must check the position that it really reads at.
class Replica::Pin {
 public:
  Pin(Replica& replica, std::string owner_run);
  Pin(const Pin&) = delete;
  ~Pin();

  // Lets the replica come to `position`, and returns that; or a later one that it has reached.
  uint64_t MoveTo(uint64_t position);

 private:
  friend class Replica;

  Replica& replica_;
  const std::string owner_run_;
  uint64_t position_;  // Guarded by the replica's mutex.
};

}  // namespace sdm::server::cluster
