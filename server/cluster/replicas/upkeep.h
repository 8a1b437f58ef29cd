#pragma once

#include <map>
#include <thread>

#include "server/cluster/replicas/replicas.h"
#include "server/memory/snapshotter.h"

namespace sdm::server::cluster {

// The threads that bring this server's replicas in line with the catalogue, keep them near the end
// of their logs, save them, and trim the logs. Each job has its own, so a slow one holds up no
// other.
class Upkeep {
 public:
  Upkeep(Replicas& replicas, Membership& members, size_t snapshot_log_bytes);

 private:
  void Recover();
  void Follow();
  void Trim();
  // The position up to which no live replica needs the log, and every shard has saved it.
  uint64_t SavedEverywhere(const View& view, const wire::Entry& entry);

  Replicas& replicas_;
  Membership& members_;
  std::map<std::string, absl::Time> next_tries_;  // By id. The recoverer's own.

  Snapshotter snapshotter_;
  std::jthread recoverer_;
  std::jthread sweeper_;
  std::jthread follower_;
  std::jthread trimmer_;
};

}  // namespace sdm::server::cluster
