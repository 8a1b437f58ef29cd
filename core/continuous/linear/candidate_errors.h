#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/continuous/types/real_rows.h"

namespace sdm {

// Keeps, for each output column, the recent error of several predictors on rows that they
// had not learned yet.
class CandidateErrors {
 public:
  CandidateErrors(size_t candidates, size_t outputs)
      : candidates_(candidates), errors_(candidates * outputs) {}

  // `predictions` has a row for each candidate.
  void Score(std::span<const double> predictions, std::span<const double> truth) {
    // The window grows with the rounds, so the large errors of the first rows are soon forgotten.
    const double rate = 1 / std::min(1 + static_cast<double>(rounds_++) / 8, 1024.0);
    for (size_t output = 0; output < truth.size(); ++output) {
      for (size_t candidate = 0; candidate < candidates_; ++candidate) {
        const double miss =
            std::abs(predictions[candidate * truth.size() + output] - truth[output]);
        double& error = errors_[output * candidates_ + candidate];
        error += rate * ((miss < kMaxMagnitude ? miss : kMaxMagnitude) - error);
      }
    }
  }

  // The mean absolute error of each candidate.
  std::span<const double> errors(size_t output) const {
    return RowOf<const double>(errors_, candidates_, output);
  }
  double LeastError(size_t output) const { return std::ranges::min(errors(output)); }

  void Save(StateWriter& out) const {
    out.Put<uint64_t>(rounds_);
    out.PutArray<double>(errors_);
  }
  void Load(StateReader& in) {
    rounds_ = in.Get<uint64_t>();
    LoadReals(in, errors_, 0, 2 * kMaxMagnitude);
  }

 private:
  size_t candidates_;
  uint64_t rounds_ = 0;
  std::vector<double> errors_;
};

}  // namespace sdm
