#pragma once

#include <algorithm>

#include "sdm/v1/memory_service.pb.h"
#include "server/rpc/routes.h"

// What the admin routes of a single server and of a cluster share.
namespace sdm::server {

inline size_t PageSize(const v1::ListMemoriesRequest& request) {
  return request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000U);
}

inline RequestKey KeyOf(const v1::RestoreMemoryRequest& request, const SnapshotHeader& header) {
  return {request.request_id(),
          Checksum({request.replace() ? "replace" : "restore", request.name(), header.identity.id},
                   header.position)};
}

inline IfTaken IfTakenOf(const v1::RestoreMemoryRequest& request) {
  return request.replace() ? IfTaken::kReplace : IfTaken::kRefuse;
}

inline RequestKey KeyOf(const v1::CloneMemoryRequest& request) {
  return {request.request_id(), Checksum({"clone", request.name(), request.new_name()})};
}

class BackupSink final : public ByteSink {
 public:
  explicit BackupSink(Call& call) : call_(call) {}

  absl::Status Append(absl::string_view bytes) override {
    v1::BackupMemoryResponse part;
    part.set_data(bytes.data(), bytes.size());
    return call_.Send(part);
  }

 private:
  Call& call_;
};

}  // namespace sdm::server
