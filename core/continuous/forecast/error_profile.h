#pragma once

#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/continuous/forecast/series.h"

namespace sdm {

// How large a forecaster's errors are at each step ahead. Intervals are quantiles of these, and so
// are symmetric, but for a floor at 0.
class ErrorProfile {
 public:
  ErrorProfile() = default;  // Knows of no errors.
  // Each trial has the size of the error at each of its steps, or NaN.
  explicit ErrorProfile(std::span<const Series> trials);
  // For want of trials: a random walk's, with normal steps of this mean size.
  static ErrorProfile OfRandomWalk(double step);

  bool empty() const { return means_.empty(); }
  void Scale(double factor);
  // Goes `weight` of the way towards `prior`, from 0 to 1, at the steps where that is wider. An
  // empty profile goes all the way.
  void WidenTowards(const ErrorProfile& prior, double weight);
  // Both need a profile that is not empty, and count steps from 1.
  double Mean(uint64_t step) const;
  // The size that `share` of the errors at `step` do not exceed.
  double Bound(uint64_t step, double share) const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  std::vector<double> means_;  // Around steps 1, 2, 4, 8 and so on. They never fall.
  // Evenly spaced quantiles of the errors over their means, from 0 up to but without 1.
  std::vector<float> quantiles_;
};

}  // namespace sdm
