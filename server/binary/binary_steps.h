#pragma once

#include "server/binary/binary_kind.h"
#include "server/binary/binary_model.h"
#include "server/rpc/routes.h"

// The steps of the binary routes that serve a whole memory and a part of a split one alike.
namespace sdm::server {

// What either kind of create request asks for.
struct BinaryCreation {
  // Both check the request, to which the result refers.
  static absl::StatusOr<BinaryCreation> Receive(Call& call,
                                                const v1::CreateBinaryMemoryRequest& request);
  static absl::StatusOr<BinaryCreation> Receive(Call& call,
                                                const v1::CreateSeededMemoryRequest& request);

  // Creates the memory with all its locations on this server.
  absl::Status CreateWhole(Call& call, v1::BinaryMemory& created) const;
  PackedRows rows() const { return *PackedRows::Check(patterns, config.address_bits, ""); }

  Call::NewMemory memory;
  BinaryConfig config;
  std::string patterns;  // Whole rows, all different.
  Reservation upload;    // For those.
};

// The cues and options of a read. They refer to its request.
struct ParsedRead {
  // Before any work, refuses a read whose reply could not be sent, and reserves the RAM for any
  // other.
  static absl::StatusOr<ParsedRead> From(Call& call, const v1::ReadRequest& request,
                                         const BinaryModel& model);

  // The same read, of only some of the cues.
  ParsedRead Slice(size_t first, size_t count) const;

  PackedRows cues;
  RecallOptions options;
};

using ReadRoute = absl::FunctionRef<absl::Status(const v1::ReadRequest&, v1::ReadResponse&)>;

// Makes the write. If it asks for that, `read` then reads some of its rows back.
absl::Status WriteAndReadBack(Call& call, const v1::WriteRequest& request, ReadRoute read,
                              v1::WriteResponse& response);

}  // namespace sdm::server
