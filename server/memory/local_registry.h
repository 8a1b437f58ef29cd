#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/memory/key_locks.h"
#include "server/memory/local_memory.h"
#include "server/memory/registry.h"
#include "server/memory/snapshotter.h"
#include "server/storage/data_directory.h"

namespace sdm::server {

// A single server's memories, each with its log in the data directory.
class LocalRegistry final : public Registry {
 public:
  struct Limits {
    size_t max_memories;
    size_t snapshot_log_bytes;
  };

  // Recovers every memory, and sets aside those that cannot be loaded.
  static absl::StatusOr<std::unique_ptr<LocalRegistry>> Open(DataDirectory directory,
                                                             const Host& host,
                                                             const Limits& limits);
  // Takes last snapshots, for a few seconds. No call may be in flight.
  ~LocalRegistry() override;

  const Host& host() const override { return host_; }
  absl::StatusOr<Listing> Find(absl::string_view name, absl::string_view id = "") const override;
  std::vector<Listing> List(absl::string_view after_name, size_t count) const override;
  absl::Status CheckCreate(absl::string_view name, size_t bytes) const override;
  absl::StatusOr<Listing> Create(absl::string_view name, const RequestKey& key, IfTaken if_taken,
                                 Builder build) override;
  absl::Status Rename(absl::string_view name, absl::string_view id, absl::string_view new_name,
                      const RequestKey& key) override;
  absl::Status Delete(absl::string_view name, absl::string_view id,
                      absl::string_view request_id) override;
  absl::StatusOr<std::string> Change(HostedMemory& memory, const RequestKey& key,
                                     absl::string_view change,
                                     const IsCancelled& cancelled) override;

 private:
  LocalRegistry(DataDirectory directory, const Host& host, const Limits& limits);

  absl::Status Recover();
  absl::StatusOr<std::shared_ptr<LocalMemory>> Load(const Identity& identity) const;
  absl::Status CheckRoomFor(absl::string_view name) const;
  // Makes a new memory's folder and has the catalogue list it, in place of `replaced` if any.
  absl::StatusOr<std::shared_ptr<LocalMemory>> Store(MemoryState state, const RequestKey& key,
                                                     const std::optional<Identity>& replaced);
  absl::Status LogRemoval(const Identity& identity, const RequestKey& key);
  // Frees the RAM and the files of a memory that is no longer listed.
  void Destroy(const std::string& id);
  // Lists a memory that the catalogue does, or the reason why it is set aside, under its name.
  Listing Add(const Identity& identity, absl::StatusOr<std::shared_ptr<LocalMemory>> local);
  absl::StatusOr<std::string> Commit(LocalMemory& local, const RequestKey& key,
                                     absl::string_view change,
                                     const IsCancelled& cancelled = NeverCancelled);
  // Null if there is none.
  std::shared_ptr<LocalMemory> FindLoaded(const std::string& id) const;
  void CloseIdleFiles();
  Snapshotter::Memories Hosted() const;

  const DataDirectory directory_;
  const Host host_;
  const Limits limits_;
  // Outside the host's budget, so that a full one cannot prevent a delete.
  Budget catalogue_budget_{SIZE_MAX};
  std::shared_ptr<LocalMemory> catalogue_;

  // The creates, renames and deletes of one name take turns, so that a concurrent repeat finds the
  // first one's outcome.
  KeyLocks name_locks_;
  mutable Mutex mutex_;
  std::map<std::string, Listing> listings_ ABSL_GUARDED_BY(mutex_);                     // By name.
  std::map<std::string, std::shared_ptr<LocalMemory>> loaded_ ABSL_GUARDED_BY(mutex_);  // By id.

  Snapshotter snapshotter_;
  PeriodicThread file_closer_;
};

}  // namespace sdm::server
