#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/table/learning/box.h"
#include "core/table/types/address.h"

namespace sdm::table {

// The latest rows written, each with what the memory still gets wrong about it. A new box is worth
// having if the errors of the rows in it agree.
class RecentErrors {
 public:
  static constexpr size_t kCapacity = 512;

  struct Trial {
    uint32_t hits = 0;
    double gain = 0;  // The squared error that a location with this box would remove.
  };

  uint32_t size() const { return std::min<uint64_t>(added_, kCapacity); }
  uint64_t added() const { return added_; }
  Trial Try(const Box& box) const;

  void Resize(size_t fields, size_t outputs);
  void Add(Address address, std::span<const float> errors);
  // Replaces the errors of the row that was added as number `serial`, if it is still here.
  void Update(uint64_t serial, std::span<const float> errors);

  static size_t Bytes(size_t fields, size_t outputs) {
    return kCapacity * (fields + 1) * sizeof(double) + Cells(outputs) * sizeof(Lanes);
  }
  void Save(StateWriter& out) const;
  // Into an object that has been resized.
  void Load(StateReader& in);

 private:
  // The errors of several outputs, which add up in one instruction.
  static constexpr size_t kLanes = 4;
  using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

  static size_t Cells(size_t outputs) { return (outputs + kLanes - 1) / kLanes * kCapacity; }

  uint64_t added_ = 0;
  size_t outputs_ = 0;
  std::vector<double> coordinates_;  // Field by field. NaN in the rows not yet in use.
  std::vector<Lanes> errors_;        // For the first outputs row by row, and so on.
};

}  // namespace sdm::table
