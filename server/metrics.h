#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/process/options.h"

namespace sdm::server {

class Registry;
class Tokens;

// Prometheus metrics for calls and memories. Thread-safe.
class Metrics {
 public:
  // Serves /metrics on options.metrics_listen, behind the API's own tokens. Without that
  // address it does nothing. The arguments must outlive the result.
  static absl::StatusOr<std::unique_ptr<Metrics>> Start(const Options& options,
                                                        const Tokens& tokens,
                                                        const Registry& registry);
  virtual ~Metrics() = default;

  virtual void RecordCall(const std::string& /*method*/, absl::StatusCode /*code*/,
                          absl::Duration /*taken*/) {}
};

}  // namespace sdm::server
