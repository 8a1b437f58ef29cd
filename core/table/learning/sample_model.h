#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/table/encoding/encoder.h"
#include "core/table/learning/bins.h"
#include "core/table/learning/boosted_trees.h"
#include "core/table/learning/mixer.h"
#include "core/table/learning/neighbours.h"
#include "core/table/learning/row_sample.h"

namespace sdm::table {

// Where a number must lie, going by the labels of its nearest rows.
struct Range {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float spread = 0;  // How far those labels lie from their mean, on average.
};

// The voters that know rows only through the sample, and so not their order: the boosted trees and
// the nearest rows. Every call takes the same sample. A number's votes are less `origin`.
class SampleModel {
 public:
  struct Scratch {
    std::vector<uint8_t> bins;
    std::vector<float> sums;
    Neighbourhood nearest;
  };

  SampleModel(bool is_number, bool grows_trees)
      : is_number_(is_number), grows_trees_(grows_trees), trees_(is_number) {}

  // Each sets its votes on every output.
  void ReadTrees(Address address, std::span<Votes> votes, Scratch& scratch) const;
  // It follows ReadTrees. `skipped` is a sampled row to leave out.
  Range ReadNeighbours(const RowSample& sample, Address address, std::optional<size_t> skipped,
                       double origin, std::span<Votes> votes, Scratch& scratch) const;

  const BoostedTrees& trees() const { return trees_; }

  void Resize(const RowSample& sample, size_t outputs) { trees_.Resize(sample.size(), outputs); }
  // Call it for each row offered to the sample, with the place that the row got, and after Resize.
  // `read` is from ReadTrees of that row.
  void Learn(const Encoder& encoder, const RowSample& sample, std::optional<size_t> place,
             Address address, const Scratch& read, double origin, Random& random);

  // With room for `rows` in the sample, after `more` further rows.
  size_t Bytes(size_t rows, size_t more, const EncoderSize& encoder, size_t outputs) const;
  void Save(StateWriter& out) const;
  // After Resize.
  void Load(StateReader& in, const Encoder& encoder, const RowSample& sample);

 private:
  bool is_number_;
  bool grows_trees_;
  Bins bins_;
  BoostedTrees trees_;
  Neighbours neighbours_;
};

}  // namespace sdm::table
