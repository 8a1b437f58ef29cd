#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"

// Outgoing calls, to etcd and to other servers. The request's type tells which RPC it is. Whatever
// may be mended by trying again, here or elsewhere, is UNAVAILABLE.
namespace sdm::server::cluster {

using Message = google::protobuf::Message;

// PEM text. Without `authority`, the system's are trusted.
struct ClientTls {
  bool enabled = false;
  std::string authority;
  std::string certificate;
  std::string key;
};

struct Header {
  std::string name;
  std::string value;  // Not sent if empty.
};

// Polled during a wait. An error abandons the call, and becomes its status.
using Watch = std::function<absl::Status()>;

// One call in flight. Destruction cancels it. Not thread-safe.
class Stream {
 public:
  virtual ~Stream() = default;

  // False if the call has ended; Read then says how.
  virtual bool Write(const Message& request) = 0;
  virtual void EndWrites() = 0;
  // False once the call has ended well.
  virtual absl::StatusOr<bool> Read(Message& response) = 0;

  // Reads a response that must come.
  absl::Status Expect(Message& response);
};

// Connects when first used. Thread-safe, and its streams may outlive it.
class Channel {
 public:
  static std::shared_ptr<Channel> To(const std::string& address, const ClientTls& tls);
  virtual ~Channel() = default;

  virtual absl::Status Call(const Message& request, Message& response, const Header& header,
                            absl::Duration timeout) = 0;
  virtual std::unique_ptr<Stream> Open(const Message& first, const Header& header, Watch watch) = 0;
};

}  // namespace sdm::server::cluster
