#pragma once

#include <optional>

#include "core/binary/recall.h"
#include "sdm/v1/binary_service.pb.h"
#include "server/model/model.h"

namespace sdm::server {

// Which part of a split memory.
struct Share {
  uint32_t shard;
  uint32_t shards;

  bool operator==(const Share&) const = default;
};

// What a binary memory's saved state begins with.
struct BinarySettings {
  static absl::StatusOr<BinarySettings> Load(StateReader& in, uint32_t version);
  void Save(StateWriter& out) const;

  BinaryConfig config;
  std::optional<Share> share;  // Unless it is the whole memory.
};

// What the routes need of a binary memory, whether it is fixed or growing.
class BinaryModel : public Model {
 public:
  explicit BinaryModel(const BinaryConfig& config);

  const BinaryConfig& config() const { return config_; }
  // For one whole cue. Where the settings do not tell, it is every location.
  size_t expected_selected() const { return expected_selected_; }
  uint32_t max_rows_per_write() const { return max_rows_per_write_; }
  // Those that this model holds.
  virtual uint32_t locations() const = 0;

  // Fills in all but `out.memory`.
  void Describe(v1::BinaryMemory& out) const;
  // Adds the answers for `cues` to `response`, unless it is cancelled.
  virtual absl::Status Read(PackedRows cues, const RecallOptions& options,
                            const IsCancelled& cancelled, v1::ReadResponse& response) const = 0;
  virtual void Measure(v1::GetBinaryStatsResponse& response) const = 0;
  virtual absl::Status ListInformative(const v1::ListInformativeLocationsRequest& request,
                                       v1::ListInformativeLocationsResponse& response) const = 0;

  // Sets the header and `counter_bytes` of an export's first part.
  virtual void BeginExport(v1::ExportBinaryMemoryResponse& part) const = 0;
  // Fills `part`, which has its `counter_bytes`, with as many locations from `first` on as suit a
  // reply.
  void Export(uint32_t first, v1::ExportBinaryMemoryResponse& part) const;

  // These fill in a model that nobody else has yet. `first` counts the locations of earlier parts.
  // `account` is called after each location, and may refuse the RAM that it has taken.
  absl::Status Import(uint64_t first, const v1::ExportBinaryMemoryResponse& part,
                      absl::FunctionRef<absl::Status()> account);
  virtual void EndImport() {}

 protected:
  // Adds the location's address, writes and key to `part`, and copies its counters.
  virtual void ExportLocation(uint32_t location, CounterRow counters,
                              v1::ExportBinaryMemoryResponse& part) const = 0;
  virtual absl::Status ImportLocation(uint64_t location, const ImportedLocation& imported) = 0;

 private:
  const BinaryConfig config_;
  const size_t expected_selected_;
  const uint32_t max_rows_per_write_;
};

}  // namespace sdm::server
