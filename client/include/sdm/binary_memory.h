#pragma once

#include <string>

#include "sdm/bit_rows.h"
#include "sdm/connection.h"
#include "sdm/load.h"
#include "sdm/v1/binary_service.pb.h"

namespace sdm::client {

struct WriteOptions {
  uint32_t passes = 1;
  // The id of an earlier Load of the same rows, to resume it.
  std::string request_id;
  Progress progress;
};

struct WriteResult {
  uint64_t rows = 0;
  uint64_t unstored_rows = 0;  // Those that selected no location.
};

// See ReadRequest in binary_service.proto.
struct ReadOptions {
  v1::ReadRule rule = v1::READ_RULE_UNSPECIFIED;
  double threshold = 0;
  BitRows mask;
  uint32_t iterations = 0;
  bool with_sums = false;
  bool with_probabilities = false;
  bool with_selected = false;
  Progress progress;
};

struct ReadResult {
  // A row whose `details.written_locations` is 0 has no answer, and is zeros here.
  BitRows data;
  v1::ReadResponse details;  // All but its `data`.
};

// One binary memory on a server. Batches may have any size: large ones go as several calls, each of
// them atomic. If the memory is deleted, writes and reads fail even once its name is used again.
//
// Thread-safe.
class BinaryMemory {
 public:
  // With `patterns`, the locations lie around them. They are not written.
  static absl::StatusOr<BinaryMemory> Create(const Connection& connection, const std::string& name,
                                             const v1::BinaryConfig& config,
                                             const BitRows& patterns = {});
  // What Create would make and cost.
  static absl::StatusOr<v1::BinaryMemory> DryRun(const Connection& connection,
                                                 const std::string& name,
                                                 const v1::BinaryConfig& config,
                                                 const BitRows& patterns = {});
  static absl::StatusOr<BinaryMemory> Open(const Connection& connection, const std::string& name);

  // As it was when created or opened.
  const v1::BinaryMemory& description() const { return description_; }

  // Without `data`, each address is stored at itself.
  absl::StatusOr<WriteResult> Write(const BitRows& addresses, const BitRows& data = {},
                                    const WriteOptions& options = {}) const;
  absl::StatusOr<ReadResult> Read(const BitRows& addresses, const ReadOptions& options = {}) const;
  absl::StatusOr<v1::GetBinaryStatsResponse> Stats() const;
  absl::Status Export(
      absl::FunctionRef<absl::Status(const v1::ExportBinaryMemoryResponse&)> consume) const;

 private:
  BinaryMemory(Connection connection, v1::BinaryMemory description)
      : connection_(std::move(connection)), description_(std::move(description)) {}

  Connection connection_;
  v1::BinaryMemory description_;
};

}  // namespace sdm::client
