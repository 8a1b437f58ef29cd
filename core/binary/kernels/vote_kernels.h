#pragma once

#include <cstdint>
#include <span>

#include "core/binary/kernels/counter_kernels.h"

// The read rules' inner loops. Each adds one term for every voter and data bit to `sums`, whose
// length is that of the rows. They use only exactly rounded operations, in a fixed order, so every
// instruction set gives the same sums.
namespace sdm {

// A selected location that has been written.
struct Voter {
  CounterRow row;
  double writes;
  double density;  // The smoothed share of ones among all the bits written to it.
};

// Rogers' weight grows without bound as r nears 1.
inline constexpr double kMaxInformativeShare = 0.999;

// The counter, times min(1, cap / writes).
void AddCounters(std::span<const Voter> voters, double cap, std::span<double> sums);

// logit((ones + density / 2) / (writes + 1 / 2)).
void AddLogOdds(std::span<const Voter> voters, std::span<double> sums);

// ones / writes.
void AddShares(std::span<const Voter> voters, std::span<double> sums);

// Rogers' signed weight. `priors` are the memory's shares of ones, strictly between 0 and 1.
void AddRogersWeights(std::span<const Voter> voters, std::span<const double> priors,
                      std::span<double> sums);

}  // namespace sdm
