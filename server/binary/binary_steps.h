#pragma once

#include "core/binary/binary_memory.h"
#include "sdm/v1/binary_service.pb.h"
#include "server/binary/binary_kind.h"
#include "server/rpc/routes.h"

// The steps of the binary routes that serve a whole memory and a part of a split one alike.
namespace sdm::server {

// What either kind of create request asks for.
template <typename Request>
Call::NewMemory NewBinaryMemory(const Request& request, const BinaryConfig& config,
                                absl::string_view patterns) {
  return {.kind = kBinaryKind,
          .name = request.name(),
          .request_id = request.request_id(),
          .digest = Checksum({patterns}, DigestOf(request.config())),
          .bytes = BinaryMemory::BaseBytes(config),
          .validate_only = request.validate_only()};
}

// The patterns of `request` and of the rest of its stream, reserved in `upload`.
absl::StatusOr<std::string> ReceivePatterns(Call& call,
                                            const v1::CreateSeededMemoryRequest& request,
                                            const BinaryConfig& config, Reservation& upload);

// Refuses, before any work, a read whose reply could not be sent.
absl::Status CheckReplySize(const v1::ReadRequest& request, const BinaryMemory& memory,
                            size_t rows);

inline uint32_t InformativeCount(const v1::ListInformativeLocationsRequest& request) {
  return request.count() == 0 ? 10 : request.count();
}

absl::Status FindInformativeLocations(const BinaryMemory& memory,
                                      const v1::ListInformativeLocationsRequest& request,
                                      v1::ListInformativeLocationsResponse& response);

// Fills `part`, which has its counter_bytes, with as many locations from `first` on as suit a
// reply.
void ExportLocations(const BinaryMemory& memory, uint32_t first,
                     v1::ExportBinaryMemoryResponse& part);

}  // namespace sdm::server
