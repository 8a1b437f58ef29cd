#pragma once

#include <memory>

#include "server/binary/binary_model.h"

namespace sdm::server {

// A growing binary memory. A cluster holds it whole on one shard.
class GrowingModel final : public BinaryModel {
 public:
  GrowingModel(const BinaryConfig& config, ThreadPool& pool)
      : BinaryModel({config}), memory_(config, pool) {}
  static absl::StatusOr<std::unique_ptr<Model>> Load(const BinaryConfig& config, StateReader& in,
                                                     ThreadPool& pool);

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_.Bytes(); }
  std::function<void()> BeginSave(StateWriter& out) override;

 private:
  uint32_t locations() const override { return memory_.table().size(); }
  absl::Status Read(PackedRows cues, const RecallOptions& options, const IsCancelled& cancelled,
                    v1::ReadResponse& response) const override;
  absl::StatusOr<LocationSummary> Summarize() const override;
  absl::StatusOr<v1::ListInformativeLocationsResponse> ListInformative(
      const v1::ListInformativeLocationsRequest& request) const override;
  void ExportLocation(uint32_t location, CounterRow counters,
                      v1::ExportBinaryMemoryResponse& part) const override;
  absl::Status ImportLocation(uint64_t location, const ImportedLocation& imported) override {
    return memory_.Import(location, imported);
  }
  // The results refer to the request.
  absl::StatusOr<PreparedChange> PrepareWrite(const v1::WriteRequest& request, uint64_t rows_ahead);
  absl::StatusOr<PreparedChange> PrepareErase(const v1::EraseRequest& request);

  GrowingMemory memory_;
};

}  // namespace sdm::server
