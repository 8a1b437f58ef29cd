#pragma once

#include "sdm/v1/memory_service.pb.h"
#include "server/rpc/routes.h"

// The streams of BackupMemory and RestoreMemory, as plain bytes.
namespace sdm::server {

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

class RestoreSource final : public ByteSource {
 public:
  RestoreSource(Call& call, const v1::RestoreMemoryRequest& first)
      : call_(call), unread_(first.data()) {}

  absl::Status Read(std::span<char> out) override {
    while (!out.empty()) {
      if (unread_.empty()) {
        SDM_ASSIGN_OR_RETURN(const bool arrived, call_.Receive(part_));
        if (!arrived) return absl::DataLossError("the backup ends too soon");
        unread_ = part_.data();
      }
      const size_t taken = unread_.copy(out.data(), out.size());
      unread_.remove_prefix(taken);
      out = out.subspan(taken);
    }
    return absl::OkStatus();
  }

 private:
  Call& call_;
  v1::RestoreMemoryRequest part_;
  absl::string_view unread_;
};

}  // namespace sdm::server
