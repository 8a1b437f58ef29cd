#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct MHD_Daemon;

namespace sdm::server {

class Tokens;

// Serves GET /metrics over plain HTTP, from one thread of its own. A scrape needs a token, if the
// server has any, as the password of basic authentication.
class MetricsEndpoint {
 public:
  using Render = std::function<std::string()>;

  // `address` is HOST:PORT. `tokens` must outlive the endpoint.
  static absl::StatusOr<std::unique_ptr<MetricsEndpoint>> Start(const std::string& address,
                                                                const Tokens& tokens,
                                                                Render render);
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  int port() const;

 private:
  struct Handler;

  MetricsEndpoint(const Tokens& tokens, Render render)
      : tokens_(tokens), render_(std::move(render)) {}

  const Tokens& tokens_;
  const Render render_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace sdm::server
