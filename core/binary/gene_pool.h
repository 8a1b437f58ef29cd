#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/binary/types/config.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// What evolving locations pass on. A location has a gene for each address bit: a tally, inherited
// and then added to, of the evidence that it would predict better with a one there than a zero.
class GenePool {
 public:
  // The most that one write may move a gene.
  static constexpr int kMaxStep = 127;

  struct Parent {
    uint32_t location;
    int64_t weight;  // From 1 to 2^16.
  };

  explicit GenePool(const BinaryConfig& config);
  static size_t Bytes(const BinaryConfig& config);

  // Moves the genes of each of `locations` towards `address` by its step, or away if negative.
  void Pull(std::span<const uint32_t> locations, std::span<const int> steps, PackedRow address);

  // The weighted mean of the parents' genes. There must be a parent.
  std::vector<int32_t> Cross(std::span<const Parent> parents) const;

  // Gives `location` the genes of `cross`, and returns the address that they encode. Where they say
  // little, the address keeps the bit of `background`.
  std::vector<uint8_t> MakeChild(uint32_t location, std::span<const int32_t> cross,
                                 PackedRow background, Random& random);

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  std::span<int16_t> Genes(uint32_t location) { return {&genes_[location * stride_], stride_}; }

  const size_t bits_;
  const size_t stride_;  // Whole blocks.
  std::vector<int16_t> genes_;
  // How much each address bit matters: the running mean magnitude of its gene in children.
  std::vector<int32_t> relevance_;
};

}  // namespace sdm
