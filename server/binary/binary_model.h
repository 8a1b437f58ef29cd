#pragma once

#include <optional>

#include "server/binary/location_set.h"
#include "server/kinds.h"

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

// Writes the snapshot of a whole memory that no process holds. `save` writes its locations.
absl::Status WriteWholeSnapshot(const SnapshotHeader& header, const RequestWindow& requests,
                                const BinaryConfig& config, ByteSink& sink,
                                absl::FunctionRef<absl::Status(StateWriter&)> save);

// A binary memory, fixed or growing, or one shard's part of a fixed one.
class BinaryModel : public Model, protected LocationSet {
 public:
  static constexpr const Kind& kKind = kBinaryKind;

  explicit BinaryModel(const BinarySettings& settings);

  // Null for a part, so that nobody takes its locations for the memory's.
  const LocationSet* whole() const { return settings_.share ? nullptr : this; }

  // These three never change, so they can be used without the memory's lock.
  const BinaryConfig& config() const { return settings_.config; }
  // For one whole cue. Where the settings do not tell, it is every location.
  size_t expected_selected() const { return expected_selected_; }
  uint32_t max_rows_per_write() const { return max_rows_per_write_; }
  // Fills in all but `out.memory`.
  void Describe(v1::BinaryMemory& out) const;

  // These fill in a model that nobody else has yet. `first` counts the locations of earlier parts.
  // `account` is called after each location, and may refuse the RAM that it has taken.
  absl::Status Import(uint64_t first, const v1::ExportBinaryMemoryResponse& part,
                      absl::FunctionRef<absl::Status()> account);
  virtual void EndImport() {}

 protected:
  const BinarySettings& settings() const { return settings_; }
  // Those that this model holds.
  virtual uint32_t locations() const = 0;
  absl::StatusOr<v1::ExportBinaryMemoryResponse> Export(uint32_t first,
                                                        uint32_t counter_bytes) const final;
  // Adds the location's address, writes and key to `part`, and copies its counters.
  virtual void ExportLocation(uint32_t location, CounterRow counters,
                              v1::ExportBinaryMemoryResponse& part) const = 0;
  virtual absl::Status ImportLocation(uint64_t location, const ImportedLocation& imported) = 0;

 private:
  const BinarySettings settings_;
  const size_t expected_selected_;
  const uint32_t max_rows_per_write_;
};

}  // namespace sdm::server
