#pragma once

#include <memory>
#include <string>

#include "core/base/cancellation.h"
#include "server/memory/snapshot.h"
#include "server/process/options.h"
#include "server/storage/data_directory.h"

namespace sdm::server {

class Registry;
class Routes;
class Tokens;

// This server as one of a cluster's. See docs/cluster.md. Destruction leaves the cluster and takes
// a last snapshot of whatever has changed; no call may be in flight.
class Cluster {
 public:
  // Reads the catalogue from etcd, loads the replicas that are on the disk, and has `tokens` admit
  // the other servers. `ordinary` are a single server's routes. The references must outlive this.
  // It waits for etcd, and is CANCELLED if `stopping` turns true meanwhile.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join(const Options& options,
                                                       DataDirectory directory, const Host& host,
                                                       const Routes& ordinary, Tokens& tokens,
                                                       const IsCancelled& stopping);
  // Refuses a cluster's data directory to a single server.
  static absl::Status CheckNotOurs(const DataDirectory& directory);
  virtual ~Cluster() = default;

  virtual Registry& registry() = 0;
  // To be served in place of the ordinary ones.
  virtual const Routes& routes() const = 0;

  // Call once the routes are served at `address`.
  virtual absl::Status Announce(const std::string& address) = 0;
};

}  // namespace sdm::server
