#pragma once

#include <vector>

#include "server/cluster/etcd/store.h"

namespace sdm::server::cluster {

inline uint64_t LastOf(const wire::Batch& batch) {
  return batch.first() + batch.records_size() - 1;
}

// Records that one server has appended, with no other's record and no rename among them.
struct Streak {
  uint64_t first;
  uint64_t last;
};

// One memory's log in etcd, which any number of servers may append to. It follows a rename. Every
// call is NOT_FOUND once the memory is deleted, and UNAVAILABLE if another has its name. Append
// needs one caller at a time; the others are thread-safe.
class EtcdLog {
 public:
  static constexpr int kMaxBatchRecords = 64;

  // `writer` is this server's run.
  EtcdLog(Store& store, std::string name, std::string id, std::string writer)
      : store_(store),
        etcd_(store.etcd()),
        layout_(store.layout()),
        name_(std::move(name)),
        id_(std::move(id)),
        writer_(std::move(writer)) {}

  // Appends the records, at most once, and fills in where they went. After UNAVAILABLE they may be
  // in the log or not. Unless `streak` is 0, it is ABORTED if they would not go on the streak that
  // begins at that position.
  absl::Status Append(wire::Batch& batch, uint64_t streak = 0);
  // The one that the last Append ended, if it did so under `name`. It may have been broken since.
  std::optional<Streak> StreakUnder(absl::string_view name) const;
  // Where the log ended at the last Append.
  uint64_t end_offset() const { return head_.offset(); }

  // Some batches, of which the first holds record `position` + 1. That record must have been
  // appended. OUT_OF_RANGE if it has been trimmed.
  absl::StatusOr<std::vector<wire::Batch>> ReadAfter(uint64_t position) const;

  bool awaits_compaction() const { return store_.awaits_compaction(); }
  // Drops the records up to `position`, unless the entry is no longer that of `listed`.
  absl::Status Trim(const wire::Listed& listed, uint64_t position) const;

 private:
  struct Tail {
    wire::Head head;
    std::vector<wire::Batch> batches;
  };

  // Adds a read of the head and of up to `limit` batches after `position`, as operations 0 and 1.
  Transaction& GetTail(Transaction& transaction, uint64_t position, int limit) const;
  // Nothing if the head was not under the name that was tried. The next try then has the new name.
  absl::StatusOr<std::optional<wire::Head>> HeadIn(const Result& result) const;
  absl::StatusOr<Tail> ReadTail(uint64_t position, int limit) const;
  std::string name() const;
  absl::StatusOr<std::vector<wire::Batch>> BatchesIn(const Result& result) const;

  Store& store_;
  KeyValueStore& etcd_;
  const Layout& layout_;
  mutable Mutex mutex_;
  mutable std::string name_ ABSL_GUARDED_BY(mutex_);  // Where the head was last found.
  std::optional<Streak> streak_ ABSL_GUARDED_BY(mutex_);
  const std::string id_;
  const std::string writer_;
  wire::Head head_;            // As Append last saw it.
  int64_t head_revision_ = 1;  // No key has revision 1, so the first try learns the head.
};

}  // namespace sdm::server::cluster
