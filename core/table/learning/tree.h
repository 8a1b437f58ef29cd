#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/table/learning/bins.h"

namespace sdm::table {

// A decision tree over bins. Its leaves are boxes that share out all addresses.
struct Tree {
  static constexpr size_t kMostNodes = 95;
  static constexpr size_t kMostSplits = kMostNodes / 2;
  static constexpr size_t kMostDepth = 10;

  // A row goes on to `next + 1` if its bin of `field` is from `low` to `low + span`, and otherwise
  // to `next`. Children follow their parent. A leaf leads to itself, and no bin passes its test.
  struct Node {
    uint16_t field = 0;
    uint8_t low = Bins::kMost;
    uint8_t span = 0;
    uint8_t next = 0;

    bool Passes(uint8_t bin) const { return static_cast<uint8_t>(bin - low) <= span; }
  };

  bool IsLeaf(size_t node) const { return nodes[node].next == node; }
  // Sets the leaf of each of the sample's rows.
  void Route(const Bins& bins, std::span<uint8_t> leaves) const;

  std::vector<Node> nodes = {Node()};
};

// The slope and curvature of the loss at one row, or their sums over several.
struct alignas(16) Gradient {
  float slope = 0;
  float curvature = 0;
  float rows = 0;
  uint32_t row = 0;  // In the sample. Not used in a sum.
};

// The same as a Gradient's first three members. It adds up in one instruction.
using Sums [[gnu::vector_size(16)]] = float;

// Grows a tree best split first, by histograms of `gradients`, which it reorders. `damping` is
// added to each leaf's curvature. Adds each split's gain to that of its field.
Tree GrowTree(const Bins& bins, std::span<const uint16_t> fields, std::span<Gradient> gradients,
              float damping, std::span<float> gains);

}  // namespace sdm::table
