#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"

namespace sdm::client {

struct ConnectionOptions {
  // HOST:PORT, or several of one cluster with commas between them.
  std::string server = "127.0.0.1:50051";
  std::string token;

  // TLS is used if any of these is set. Without `tls_ca_file` the server is checked against the
  // system's authorities.
  bool tls = false;
  std::string tls_ca_file;
  std::string tls_cert_file;  // With `tls_key_file`, for a server that wants mutual TLS.
  std::string tls_key_file;
  std::string tls_server_name;  // The name in the server's certificate, if not its address.
  // Lets the token travel without TLS to a host that is not loopback.
  bool allow_cleartext_token = false;

  // The deadline of one call, and of one that streams.
  absl::Duration timeout = absl::Minutes(2);
  absl::Duration stream_timeout = absl::Hours(6);
  // How long a call is retried while the server is away or busy, and how long before the server
  // has ever answered.
  absl::Duration retry_for = absl::Seconds(60);
  absl::Duration first_retry_for = absl::Seconds(5);
};

// A channel to a server or a cluster. It makes any call of the API, which the request's type names,
// and retries those that are safe to repeat: reads, and changes that have a request id. If it knows
// several addresses, it leaves a server that fails or hangs for another.
//
// Thread-safe. Copies share the channel.
class Connection {
 public:
  using Message = google::protobuf::Message;

  // Checks the options and reads the TLS files. The first call connects.
  static absl::StatusOr<Connection> Open(const ConnectionOptions& options);

  // Asks the standard health service, once at each address until one serves. Needs no token. The
  // service `liveness` serves as long as the server runs, even if it can answer no other call.
  absl::Status CheckHealth(const std::string& service = "") const;

  absl::Status Call(const Message& request, Message& response) const;

  // Sends what `produce` passes to its argument. A retry calls `produce` again, and it then starts
  // from the beginning. `first` is the stream's first request.
  using Send = absl::FunctionRef<absl::Status(const Message&)>;
  absl::Status Upload(const Message& first, absl::FunctionRef<absl::Status(Send)> produce,
                      Message& response) const;

  // Calls `consume` each time that the next response is in `part`. Retries only before the first.
  absl::Status Download(const Message& request, Message& part,
                        absl::FunctionRef<absl::Status()> consume) const;

 private:
  class Channel;

  explicit Connection(std::shared_ptr<Channel> channel) : channel_(std::move(channel)) {}

  std::shared_ptr<Channel> channel_;
};

// Told how many rows or bytes are done, of how many. The total is 0 where it is not known.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

}  // namespace sdm::client
