#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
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

// Keeps the score of a memory's whole life and of its latest rows, and the baseline.
class Scoreboard {
 public:
  static constexpr size_t kRecentRows = 1000;

  // Each returns the row's score. `probabilities` has the classes met before this row, and may be
  // too short for `label`.
  Score AddClass(std::span<const double> probabilities, size_t label);
  // The first row has no prediction and is not scored.
  Score AddNumber(double prediction, double label);

  const Score& total() const { return total_; }
  Score Recent() const;
  // For two classes that both occur: the area under the ROC curve, which is the chance that a row
  // of one class was given more probability of it than a row of the other.
  std::optional<double> Auc() const;
  std::optional<double> RecentAuc() const;
  const std::vector<uint64_t>& class_rows() const { return class_rows_; }
  uint64_t rows() const { return rows_; }
  // The mean gap between the top class's probability and how often it was right, over ten bins.
  double CalibrationError() const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in, uint32_t version, size_t classes);

 private:
  // Rows of the first two classes, by the log-odds that they were given of the second.
  static constexpr size_t kOddsBins = 512;
  using OddsCounts = std::array<uint64_t, 2 * kOddsBins>;
  static constexpr uint16_t kNoOdds = 2 * kOddsBins;

  struct RecentRow {
    float loss = 0;
    float baseline_loss = 0;
    uint8_t correct = 0;
    uint8_t baseline_correct = 0;
    uint16_t odds = kNoOdds;  // Its place in OddsCounts.
  };

  void Add(const Score& score, uint16_t odds);
  std::optional<double> Auc(const OddsCounts& counts) const;

  uint64_t rows_ = 0;
  Score total_;
  std::vector<uint64_t> class_rows_;
  double mean_ = 0;
  std::array<double, 10> overconfidence_ = {};  // Probability less hits, by bin of probability.
  OddsCounts odds_ = {};
  std::deque<RecentRow> recent_;
};

}  // namespace sdm::table
