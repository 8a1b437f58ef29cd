#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/process/options.h"

namespace sdm::server {

class Metrics;
class Registry;
class Routes;
class Tokens;

// Serves routes over gRPC, beside the standard health service. Destruction stops
// new calls, gives those in flight a moment, cancels the rest and waits for their handlers.
class GrpcServer {
 public:
  // All the arguments must outlive the server.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const Options& options,
                                                           const Routes& routes,
                                                           const Tokens& tokens, Registry& registry,
                                                           Metrics& metrics);
  virtual ~GrpcServer() = default;

  // With the port that was really bound.
  virtual std::string address() const = 0;
};

}  // namespace sdm::server
