#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sdm/bit_rows.h"
#include "sdm/load.h"
#include "sdm/memory_handle.h"
#include "sdm/v1/binary_service.pb.h"

namespace sdm::client {

struct WriteOptions {
  uint32_t passes = 1;
  // The id of an earlier Load of the same rows, to resume it.
  std::string request_id;
  Progress progress;
  // Both are empty, or have one entry for each row. See WriteRequest in binary_service.proto.
  std::vector<std::string> keys;
  std::vector<uint32_t> weights;
  bool read_back = true;
};

struct WriteResult {
  uint64_t rows = 0;
  uint64_t unstored_rows = 0;  // Those that selected no location.
  // Of the last pass, the rows that were checked, and those that did not read back as written.
  uint64_t checked_rows = 0;
  uint64_t misread_rows = 0;
};

struct EraseOptions {
  std::string request_id;  // As for a write.
  Progress progress;
};

struct EraseResult {
  uint64_t erased_locations = 0;
  uint64_t missing_rows = 0;  // Those that named no location.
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
  uint32_t matches = 0;
};

struct ReadResult {
  // A row whose `details.written_locations` is 0 has no answer, and is zeros here.
  BitRows data;
  v1::ReadResponse details;  // All but its `data`.
};

// See ListInformativeLocationsRequest in binary_service.proto.
struct InformativeOptions {
  uint32_t data_bit = 0;
  uint32_t count = 10;
  std::optional<uint64_t> min_writes;
};

// One binary memory on a server. Batches may have any size: large ones go as several calls, each of
// them atomic.
//
// Thread-safe.
class BinaryMemory : public MemoryHandle<BinaryMemory, v1::BinaryMemory, v1::BinaryConfig> {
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
  // `config` counts only if there is no memory of that name.
  static absl::StatusOr<BinaryMemory> OpenOrCreate(const Connection& connection,
                                                   const std::string& name,
                                                   const v1::BinaryConfig& config);
  // Creates a memory from the parts of an export, which `produce` passes to its argument after the
  // header. A retry calls `produce` again, and it then starts from the beginning.
  using Consume = absl::FunctionRef<absl::Status(const v1::ExportBinaryMemoryResponse&)>;
  static absl::StatusOr<BinaryMemory> Import(const Connection& connection, const std::string& name,
                                             const v1::BinaryExportHeader& header,
                                             absl::FunctionRef<absl::Status(Consume)> produce);

  bool grows() const { return description_.config().addresses() == v1::ADDRESS_KIND_GROWN; }

  // Without `data`, each address is stored at itself.
  absl::StatusOr<WriteResult> Write(const BitRows& addresses, const BitRows& data = {},
                                    const WriteOptions& options = {}) const;
  absl::StatusOr<ReadResult> Read(const BitRows& addresses, const ReadOptions& options = {}) const;
  // The same without holding all the answers: `consume` gets them call by call, in order.
  absl::Status ReadInParts(const BitRows& addresses, const ReadOptions& options,
                           absl::FunctionRef<absl::Status(const ReadResult&)> consume) const;
  absl::StatusOr<EraseResult> Erase(const BitRows& addresses,
                                    const EraseOptions& options = {}) const;
  absl::StatusOr<EraseResult> EraseKeys(std::span<const std::string> keys,
                                        const EraseOptions& options = {}) const;
  absl::StatusOr<v1::GetBinaryStatsResponse> Stats() const;
  absl::StatusOr<v1::ListInformativeLocationsResponse> InformativeLocations(
      const InformativeOptions& options = {}) const;
  absl::Status Export(Consume consume) const;

 private:
  friend MemoryHandle;
  using MemoryHandle::MemoryHandle;

  absl::StatusOr<EraseResult> SendErase(const BitRows& addresses, std::span<const std::string> keys,
                                        const EraseOptions& options) const;
};

}  // namespace sdm::client
