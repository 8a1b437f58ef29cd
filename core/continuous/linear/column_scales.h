#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// 1 / the standard deviation of a column, or 0 if it varies no more than rounding does.
double InverseSpread(double mean, double variance);

// Puts columns of any offset and unit on one scale, as their rows arrive. The scale in use follows
// the running one in steps, because each step makes the caller rebuild what it has scaled.
class ColumnScales {
 public:
  explicit ColumnScales(size_t width);

  // Returns whether the scale in use has changed.
  bool Add(std::span<const double> row);
  // From now on each column counts for its weight, in (0, 1].
  void SetWeights(std::span<const double> weights);

  // out = (row - origin) in standard deviations, and 0 in constant columns. Returns its squared
  // length.
  double Difference(std::span<const double> row, std::span<const double> origin, double* out) const;
  std::vector<float> Standardize(std::span<const double> row) const;
  // What Difference leaves out: the squared distance from the values of the constant columns, each
  // relative to its own size.
  double SquaredDistanceFromConstants(std::span<const double> row) const;

  // Whether a quarter of the columns have moved one way over all the rows, and `row` lies at their
  // far end.
  bool IsAheadOfTrend(std::span<const double> row) const;

  double InverseSpreadOf(size_t column) const { return factors_[column] / weights_[column]; }
  std::span<const double> factors() const { return factors_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  void Adopt();

  uint64_t rows_ = 0;
  std::vector<double> means_;
  std::vector<double> variances_;
  std::vector<double> trends_;  // Covariances with the number of the row.
  std::vector<double> weights_;
  // The scale in use.
  std::vector<double> centres_;
  std::vector<double> factors_;
};

}  // namespace sdm
