#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/support/status.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "common/mutex.h"
#include "sdm/connection.h"

namespace sdm::client {

// Most of a small read's time goes into starting and ending its call. So when reads follow each
// other closely, a call is kept open for the next ones. Thread-safe.
class KeptReads {
 public:
  using Message = Connection::Message;

  // `options` must outlive it.
  explicit KeptReads(const ConnectionOptions& options);
  ~KeptReads();

  // How the read at `path` ended, or nothing if the caller is to make an ordinary call of it.
  std::optional<grpc::Status> Try(const std::shared_ptr<grpc::Channel>& channel,
                                  const std::string& path, const Message& request,
                                  Message& response);

 private:
  class OpenCall;

  // Null unless a call is open, or the last read was a moment ago.
  std::unique_ptr<OpenCall> Take(const std::shared_ptr<grpc::Channel>& channel,
                                 const std::string& path);

  const ConnectionOptions& options_;
  Mutex mutex_;
  std::vector<std::unique_ptr<OpenCall>> idle_ ABSL_GUARDED_BY(mutex_);
  std::string last_path_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_time_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sdm::client
