#pragma once

#include <memory>
#include <optional>

#include "core/binary/binary_memory.h"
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

// A binary memory, or one shard's part of it.
class BinaryModel final : public Model {
 public:
  explicit BinaryModel(std::unique_ptr<BinaryMemory> memory, std::optional<Share> share = {})
      : memory_(std::move(memory)),
        share_(share),
        capacity_(static_cast<double>(memory_->config().EstimatedCapacity())) {}

  // Loads `share` from its own save or from that of the whole memory.
  static absl::StatusOr<std::unique_ptr<Model>> LoadPart(StateReader& in, uint32_t version,
                                                         Share share, ThreadPool& pool);

  const BinaryMemory& memory() const { return *memory_; }

  absl::StatusOr<std::string> Upgrade(absl::string_view change, uint32_t version) const override;
  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override;
  size_t Bytes() const override { return memory_->Bytes(); }
  std::optional<double> Fullness() const override {
    return static_cast<double>(memory_->totals().rows) / capacity_;
  }
  std::function<void()> BeginSave(StateWriter& out) override;

 private:
  std::unique_ptr<BinaryMemory> memory_;
  const std::optional<Share> share_;
  const double capacity_;
};

}  // namespace sdm::server
