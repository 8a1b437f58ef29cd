#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/binary/kernels/counter_kernels.h"

// The read rules' inner loops. Each adds one term for every voter and data bit to `sums`, whose
// length is that of the padded rows. A voter is a selected location that has been written. They use
// only exactly rounded operations, in a fixed order, so every instruction set gives the same sums.
namespace sdm {

// Rogers' weight grows without bound as r nears 1.
inline constexpr double kMaxInformativeShare = 0.999;

constexpr double RogersWeight(double informative_share) {
  return informative_share / ((1 - informative_share) * (1 - informative_share));
}

// The smoothed share of ones among all the bits written to a location.
inline double Density(const StoredRow& voter) {
  const auto writes = static_cast<double>(voter.writes);
  return (static_cast<double>(voter.ones) + writes) / (writes * (voter.data_bits + 2));
}

// The voters by their writes, of which fewer than `least` count as so many.
std::map<double, std::vector<const StoredRow*>> ByWrites(std::span<const StoredRow> voters,
                                                         double least = 0);

// The counter, times `weight`. The counters are added up first, so their widths do not change the
// rounding.
void AddCounters(std::span<const StoredRow* const> voters, double weight, std::span<double> sums);

// logit((ones + density / 2) / (writes + 1 / 2)).
void AddLogOdds(std::span<const StoredRow> voters, std::span<double> sums);

// Rogers' signed weight. `priors` are the memory's shares of ones, strictly between 0 and 1.
void AddRogersWeights(std::span<const StoredRow> voters, std::span<const double> priors,
                      std::span<double> sums);

}  // namespace sdm
