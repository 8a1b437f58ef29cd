#pragma once

#include <memory>
#include <optional>

#include "server/binary/binary_model.h"

namespace sdm::server {

// A fixed binary memory, or one shard's part of it.
class FixedModel final : public BinaryModel {
 public:
  explicit FixedModel(std::unique_ptr<BinaryMemory> memory, std::optional<Share> share = {})
      : BinaryModel({memory->config(), share}),
        memory_(std::move(memory)),
        capacity_(static_cast<double>(memory_->config().EstimatedCapacity())) {}

  // Loads `share` from its own save or from that of the whole memory.
  static absl::StatusOr<std::unique_ptr<Model>> LoadPart(StateReader& in, uint32_t version,
                                                         Share share, ThreadPool& pool);

  // For a cluster, which joins the parts.
  const BinaryMemory& memory() const { return *memory_; }
  const LocationSet& own_locations() const { return *this; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_->Bytes(); }
  std::optional<double> Fullness() const override {
    return static_cast<double>(memory_->totals().rows) / capacity_;
  }
  Condition Diagnose() const override;
  std::function<void()> BeginSave(StateWriter& out) override;

  void EndImport() override { memory_->EndImport(); }

 private:
  uint32_t locations() const override { return memory_->range().count; }
  absl::Status Read(PackedRows cues, const RecallOptions& options, const IsCancelled& cancelled,
                    v1::ReadResponse& response) const override;
  absl::StatusOr<LocationSummary> Summarize() const override;
  absl::StatusOr<v1::ListInformativeLocationsResponse> ListInformative(
      const v1::ListInformativeLocationsRequest& request) const override;
  void ExportLocation(uint32_t location, CounterRow counters,
                      v1::ExportBinaryMemoryResponse& part) const override;
  absl::Status ImportLocation(uint64_t location, const ImportedLocation& imported) override {
    return memory_->Import(location, imported);
  }

  std::unique_ptr<BinaryMemory> memory_;
  const double capacity_;
};

}  // namespace sdm::server
