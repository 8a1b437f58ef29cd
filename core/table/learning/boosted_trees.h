#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/table/learning/bins.h"
#include "core/table/learning/matrix.h"
#include "core/table/learning/row_sample.h"
#include "core/table/learning/sample_kernels.h"

namespace sdm::table {

// Gradient boosting that never ends. Every so many rows, a tree is fitted to what the others get
// wrong on the sample. Older trees fade and are then dropped, so the work for each row is constant.
class BoostedTrees {
 public:
  explicit BoostedTrees(bool is_number) : is_number_(is_number) {}

  // Adds the trees' votes on a row with these bins to `sums`.
  void Read(std::span<const uint8_t> bins, std::span<float> sums) const;
  bool empty() const { return members_.empty(); }
  // The same for a sampled row.
  std::span<const float> sums(size_t row) const { return sums_[row]; }
  // Each field's share of the recent splits' gain. Fields past the end have none.
  std::span<const float> importance() const { return importance_; }

  void Resize(size_t rows, size_t outputs) { sums_.Grow(rows, outputs); }
  // Takes in a row that the sample has just placed, with the present votes on it.
  void Set(size_t row, std::span<const float> sums) { std::ranges::copy(sums, sums_[row].begin()); }
  // Call it for each row learned. A number is learned less `origin`.
  void Advance(const RowSample& sample, const Bins& bins, double origin, Random& random);
  // Moves each split to the nearest of the new cuts.
  void Rebin(const Bins& before, const Bins& after);

  // With room for `rows` in the sample, after `more` further rows.
  size_t Bytes(size_t rows, size_t more, size_t fields, size_t outputs) const;
  void Save(StateWriter& out) const;
  // Into trees that have been resized.
  void Load(StateReader& in, const Bins& bins);

 private:
  struct Member {
    Tree tree;
    size_t outputs = 0;         // As many as there were.
    std::vector<float> values;  // Node by node.
  };

  // The rows that a tree is fitted to, and each one's errors and curvatures by output.
  struct Errors;
  Errors FindErrors(const RowSample& sample, double origin, Random& random) const;
  void Grow(const RowSample& sample, const Bins& bins, double origin, Random& random);
  // Sets each row's sums to `kept` times themselves plus `weight` times its leaf's values.
  void AddToSums(const Member& member, std::span<const uint8_t> leaves, float kept, float weight);
  // Where member `index` lies in splits_. The newest takes the place of the oldest.
  size_t LaneOf(size_t index) const { return (dropped_ + index) % kMostTrees; }
  void CopySplits(size_t index);

  bool is_number_;
  std::vector<Member> members_;  // The oldest first.
  std::vector<Splits> splits_;   // The members' again, as Read takes them.
  size_t dropped_ = 0;           // Members, since this object was made.
  Matrix sums_;                  // The votes on the sample's rows.
  std::vector<float> importance_;
  uint64_t rows_since_growth_ = 0;
};

}  // namespace sdm::table
