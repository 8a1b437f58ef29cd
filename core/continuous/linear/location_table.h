#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/continuous/linear/address_index.h"
#include "core/continuous/linear/column_scales.h"
#include "core/continuous/types/config.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {

// The locations of the linear model: each is the mean address and mean data of the rows it has won.
// A new address takes a free location. When none is free, either the nearest location wins the row
// or two that lie closer to each other merge to make room, so the locations spread over all that
// was written, early or late. They are kept in the user's units; only the index is scaled.
class LocationTable {
 public:
  // A location weighs this many rows at most, so that its mean can follow a change.
  static constexpr double kMaxWeight = 256;

  LocationTable(const ContinuousConfig& config, ThreadPool& pool);

  static size_t Bytes(const ContinuousConfig& config);

  // Lets the scale follow `address`. Call it before the Nearest whose result goes to Add.
  void Observe(std::span<const double> address);
  // Weighs each column of the address in distances from now on.
  void SetWeights(std::span<const double> weights);
  std::vector<Neighbour> Nearest(std::span<const double> address, size_t count) const;
  void Add(std::span<const double> address, std::span<const double> data,
           std::span<const Neighbour> nearest);

  size_t size() const { return counts_.size(); }
  bool is_full() const { return size() == capacity_; }
  // Each location's address and then its data.
  std::span<const double> rows() const { return rows_; }
  std::span<const double> row(size_t index) const { return RowOf(rows(), row_width_, index); }
  std::span<const double> address(size_t index) const { return row(index).first(address_width_); }
  std::span<const double> data(size_t index) const { return row(index).subspan(address_width_); }
  double count(size_t index) const { return counts_[index]; }
  const ColumnScales& scales() const { return scales_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  void Place(size_t index, std::span<const double> new_row, float gap);
  void Merge(size_t index, std::span<const double> other_row, double other_count);
  // Brings the gap of a location up to date, and returns its nearest neighbour.
  size_t MeasureGap(size_t index);
  void Reindex(size_t index) { index_.Set(index, scales_.Standardize(address(index))); }

  const size_t address_width_;
  const size_t row_width_;
  const size_t capacity_;
  ColumnScales scales_;
  std::vector<double> rows_;  // For each location, its address and then its data.
  std::vector<double> counts_;
  // The cost of merging each location with its nearest neighbour, when that was last measured.
  std::vector<float> gaps_;
  uint64_t rows_when_full_ = 0;
  AddressIndex index_;
};

}  // namespace sdm
