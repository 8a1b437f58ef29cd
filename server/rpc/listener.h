#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"

struct sockaddr;

namespace sdm::server {

// Accepts connections on one thread. gRPC's own listener never accepts again once the process has
// run out of descriptors. This one goes on, and leaves a quarter of them for the memories' files.
class Listener {
 public:
  // Takes ownership of a connection's descriptor.
  using Accept = std::function<void(int)>;

  // `address` is HOST:PORT or unix:PATH. Clients wait until Start.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(const std::string& address);
  Listener(const Listener&) = delete;
  ~Listener();

  // With the port that was really bound.
  const std::string& address() const { return address_; }

  void Start(Accept accept);

 private:
  explicit Listener(std::string address) : address_(std::move(address)) {}

  absl::Status BindHost();
  absl::Status BindPath(const std::string& path);
  // Returns 0 or an errno.
  int AddSocket(const sockaddr& address, size_t size);
  void Run(const std::stop_token& stop, const Accept& accept) const;

  std::string address_;
  std::string socket_path_;  // Of a unix: address, once it is ours.
  std::vector<int> sockets_;
  std::jthread thread_;
};

}  // namespace sdm::server
