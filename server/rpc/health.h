#pragma once

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "common/mutex.h"
#include "server/rpc/health.pb.h"
#include "server/rpc/routes.h"

namespace sdm::server {

// The standard health service, which is open to all. gRPC's own starts threads that poll beside the
// server's, and each call that they pick up then waits for a second thread to wake. Thread-safe.
class Health {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // This name serves as long as the process answers. The others need it to be ready too.
  static constexpr char kLiveness[] = "liveness";
  // Each watcher holds a thread.
  static constexpr int kMaxWatchers = 64;

  // Knows the whole server, whose name is empty, and each service of `routes`.
  Health(const Routes& routes, const Registry& registry);

  absl::StatusOr<Response> Check(const Request& request) const;
  // Sends the status and each change of it, until the client leaves or the server stops.
  absl::Status Watch(Call& call);

  // Reports NOT_SERVING from now on, and ends the watches.
  void Stop();

 private:
  absl::Status Follow(Call& call);
  Response::ServingStatus StatusOf(const std::string& service) const;

  std::set<std::string> services_ = {""};
  const Registry& registry_;

  mutable Mutex mutex_;
  CondVar stopped_;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  int watchers_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace sdm::server
