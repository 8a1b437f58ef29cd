#pragma once

#include <memory>

#include "core/binary/binary_memory.h"
#include "server/model/model.h"

namespace sdm::server {

// A change is a WriteRequest with only its rows, and its outcome is the WriteResponse.
class BinaryModel : public Model {
 public:
  explicit BinaryModel(std::unique_ptr<BinaryMemory> memory)
      : memory_(std::move(memory)),
        capacity_(static_cast<double>(memory_->config().EstimatedCapacity())) {}

  const BinaryMemory& memory() const { return *memory_; }

  absl::StatusOr<PreparedChange> Prepare(absl::string_view change, uint64_t rows_ahead) override {
    return PrepareWrite(change, rows_ahead, std::nullopt);
  }
  size_t Bytes() const override { return memory_->Bytes(); }
  std::optional<double> Fullness() const override {
    return static_cast<double>(memory_->totals().rows) / capacity_;
  }
  std::function<void()> BeginSave(StateWriter& out) override { return memory_->BeginSave(out); }

 protected:
  // `unstored_rows` is that of WritePlan.
  absl::StatusOr<PreparedChange> PrepareWrite(absl::string_view change, uint64_t rows_ahead,
                                              std::optional<uint32_t> unstored_rows);

 private:
  std::unique_ptr<BinaryMemory> memory_;
  const double capacity_;
};

}  // namespace sdm::server
