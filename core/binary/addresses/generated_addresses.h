#pragma once

#include <array>
#include <vector>

#include "core/binary/addresses/address_space.h"
#include "core/binary/kernels/hadamard_scan.h"
#include "core/binary/types/config.h"

namespace sdm {

// Uniformly random addresses that take one bit each to keep. Address bit j has a random column
// c(j) of the Hadamard matrix, each block has a random mask, and bit j of the block's location i
// is mask[j] XOR parity(i AND c(j)).
//
// Immutable, and so thread-safe.
class GeneratedAddresses final : public AddressSpace {
 public:
  // The addresses of the seed's locations from `first` on, counted from 0.
  explicit GeneratedAddresses(const BinaryConfig& config, uint32_t first = 0);

  static size_t Bytes(const BinaryConfig& config);

  std::unique_ptr<Probe> MakeProbe(const Cue& cue) const override;
  void GetAddress(uint32_t location, std::span<uint8_t> row) const override;
  size_t BlockBytes() const override { return layers_ * sizeof(HadamardLayer); }

 private:
  // The query for a cue whose known bits are all zero.
  HadamardQuery BlankQuery(const Cue& cue) const;

  const size_t bits_;
  const size_t layers_;
  std::array<uint16_t, kHadamardOrder> columns_;
  // Where each of those lies in a layer: the index of its byte, above the mask of its bit.
  std::array<uint16_t, kHadamardOrder> places_;
  std::vector<HadamardLayer> masks_;  // In column order, so a scan permutes only the cue.
  std::vector<HadamardLayer> filler_;
  HadamardQuery whole_cue_blank_;
};

}  // namespace sdm
