#pragma once

#include <array>
#include <map>

#include "server/cluster/replicas/replicas.h"
#include "server/memory/snapshotter.h"

namespace sdm::server::cluster {

// The background jobs that bring this server's replicas in line with the catalogue, keep them near
// the end of their logs, save them, and trim the logs.
class Maintenance {
 public:
  Maintenance(Replicas& replicas, Membership& members, size_t snapshot_log_bytes);
  ~Maintenance() { Stop(); }

  // Gives each job a thread of its own, so that a slow one holds up no other.
  void Start();
  // Ends the threads, and takes last snapshots for a few seconds.
  void Stop();

  // One round of each job.
  void Recover();
  void Follow();
  void Trim();

 private:
  // The position up to which no live replica needs the log, and every shard has saved it.
  uint64_t SavedEverywhere(const View& view, const wire::Entry& entry);

  Replicas& replicas_;
  Membership& members_;
  std::map<std::string, absl::Time> next_tries_;  // By id. Only Recover uses it.

  Snapshotter snapshotter_;
  std::array<PeriodicThread, 4> threads_;
};

}  // namespace sdm::server::cluster
