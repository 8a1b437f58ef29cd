#pragma once

#include <vector>

#include "server/cluster/etcd/store.h"

namespace sdm::server::cluster {

inline uint64_t LastOf(const wire::Batch& batch) {
  return batch.first() + batch.records_size() - 1;
}

// One memory's log in etcd, which any number of servers may append to. It follows a rename. Every
// call is NOT_FOUND once the memory is deleted, and UNAVAILABLE if another has its name. Append
// needs one caller at a time; the others are thread-safe.
class EtcdLog {
 public:
  static constexpr int kMaxBatchRecords = 64;

  EtcdLog(Store& store, std::string name, std::string id)
      : store_(store),
        etcd_(store.etcd()),
        layout_(store.layout()),
        name_(std::move(name)),
        id_(std::move(id)) {}

  // Appends the records, at most once, and fills in where they went. After UNAVAILABLE they may be
  // in the log or not.
  absl::Status Append(wire::Batch& batch);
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
  mutable Mutex name_mutex_;
  mutable std::string name_ ABSL_GUARDED_BY(name_mutex_);  // Where the head was last found.
  const std::string id_;
  wire::Head head_;            // As Append last saw it.
  int64_t head_revision_ = 1;  // No key has revision 1, so the first try learns the head.
};

}  // namespace sdm::server::cluster
