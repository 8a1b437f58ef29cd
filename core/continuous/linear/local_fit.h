#pragma once

#include <span>
#include <vector>

#include "core/continuous/linear/location_table.h"

namespace sdm {

// A weighted ridge regression through the locations nearest to one query.
//
// Its value at the query is a mix of the locations' data whose shares depend on the addresses
// alone, so one small system serves every output. That system has the size of the address or of
// the neighbourhood, whichever is less.
class LocalFit {
 public:
  // `table` must outlive it. `nearest` is not empty.
  LocalFit(const LocationTable& table, std::span<const double> query,
           std::span<const Neighbour> nearest);

  // Each location's share, in all 1. `ridge` is relative to the squared size of the neighbourhood,
  // and is raised where the fit would reach far beyond the locations.
  std::vector<double> Shares(double ridge) const;
  // The same weight for each row that the locations stand for.
  std::vector<double> EvenShares() const;

  // Sets `data` to the mix of the locations' data.
  void MixData(std::span<const double> shares, std::span<double> data) const;
  // Sets `remainder` to the query less the mix of the locations' addresses.
  void Remainder(std::span<const double> shares, std::span<double> remainder) const;

  std::span<const double> query() const { return query_; }
  double least_squared_distance() const { return least_squared_distance_; }

 private:
  std::vector<double> Solve(double ridge) const;
  bool IsDual() const { return count_ < width_; }

  const LocationTable& table_;
  const size_t count_;
  const size_t width_;
  const std::span<const Neighbour> nearest_;
  const std::span<const double> query_;
  double least_squared_distance_;
  double squared_size_ = 0;
  std::vector<const double*> address_rows_;  // In the table.
  std::vector<const double*> data_rows_;
  std::vector<double> weights_;
  std::vector<double> roots_;  // Of the weights.
  // A row for each location: its scaled address less the weighted mean, times its root.
  std::vector<double> design_;
  std::vector<double> gram_;
  std::vector<double> right_side_;
};

}  // namespace sdm
