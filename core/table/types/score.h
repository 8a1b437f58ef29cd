#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"

// How well rows were predicted before they were learned.
namespace sdm::table {

// Sums over rows. The baseline for classes is the commonest one so far, with the classes' shares as
// its probabilities; for a number it is the mean so far.
struct Score {
  uint64_t rows = 0;
  double correct = 0;
  double baseline_correct = 0;
  double loss = 0;  // The log-loss in nats, or the absolute error.
  double baseline_loss = 0;

  Score& operator+=(const Score& other);
};

// Keeps the score of a memory's whole life, and the baseline.
class Scoreboard {
 public:
  // Each returns the row's score. `probabilities` has the classes met before this row, and may be
  // too short for `label`.
  Score AddClass(std::span<const double> probabilities, size_t label);
  // The first row has no prediction and is not scored.
  Score AddNumber(double prediction, double label);

  const Score& total() const { return total_; }
  const std::vector<uint64_t>& class_rows() const { return class_rows_; }
  uint64_t rows() const { return rows_; }
  // The mean gap between the top class's probability and how often it was right, over ten bins.
  double CalibrationError() const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t classes);

 private:
  uint64_t rows_ = 0;
  Score total_;
  std::vector<uint64_t> class_rows_;
  double mean_ = 0;
  std::array<double, 10> overconfidence_ = {};  // Probability less hits, by bin of probability.
};

}  // namespace sdm::table
