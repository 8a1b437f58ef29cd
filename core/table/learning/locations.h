#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/table/learning/box.h"
#include "core/table/learning/kernels.h"
#include "core/table/types/address.h"

namespace sdm::table {

// Up to kBlockRows addresses, and which boxes contain them.
struct Block {
  std::array<std::vector<double>, kBlockRows> addresses;  // Empty ones are not in use.
  std::vector<double> interleaved;
  std::vector<BlockBits> matches;
};

// The locations whose addresses are boxes. Location 0 has no bounds, so every row selects it.
class Locations {
 public:
  explicit Locations(size_t capacity);

  size_t size() const { return boxes_.size(); }
  size_t capacity() const { return capacity_; }
  bool full() const { return boxes_.size() == capacity_; }
  const Box& box(size_t location) const { return boxes_[location]; }
  float activation(size_t location) const { return activations_[location]; }
  // Rows written since the location was placed.
  uint64_t age(size_t location) const { return writes_ - usage_[location].placed_at; }
  // The rows known to have fallen into the box, and their share of all rows.
  uint64_t rows(size_t location) const { return usage_[location].rows; }
  float share(size_t location) const {
    return static_cast<float>(rows(location) + 0.5) /
           static_cast<float>(age(location) + usage_[location].trial_rows + 1);
  }

  // Fills `block.matches`.
  void Match(Block& block) const;
  // Starts `selection` with the boxes that contain a row of a matched block.
  void Select(const Block& block, size_t row, Selection& selection) const;
  void CountWrite(const Selection& selection);

  // Puts `box` at `location`, which may be size(), and brings the matched `block` up to date. The
  // box was tried on `trial_rows` rows and contained `trial_hits`.
  void Place(size_t location, const Box& box, uint32_t trial_hits, uint32_t trial_rows,
             Block& block);

  static size_t Bytes(size_t capacity) { return capacity * (sizeof(Box) + sizeof(Usage) + 4); }
  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t fields);

 private:
  struct Usage {
    uint64_t rows = 0;
    uint64_t placed_at = 0;
    uint32_t trial_rows = 0;
  };

  size_t capacity_;
  std::vector<Box> boxes_;
  std::vector<float> activations_;
  std::vector<Usage> usage_;
  uint64_t writes_ = 0;
};

}  // namespace sdm::table
