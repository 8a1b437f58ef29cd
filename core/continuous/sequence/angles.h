#pragma once

#include <cmath>
#include <span>

// A column with a period, such as an angle, is learned as a number that never jumps by a turn. A
// period of 0 stands for a plain column.
namespace sdm {

// `value`, moved by whole periods to lie nearest to `target`.
inline double NearestTurn(double value, double target, double period) {
  return period > 0 ? target + std::remainder(value - target, period) : value;
}

// Moves each known value to lie nearest to the one before, and the first nearest to `start`.
inline void Unwrap(std::span<double> series, double start, double period) {
  for (double& value : series) {
    if (!std::isnan(value)) start = value = NearestTurn(value, start, period);
  }
}

}  // namespace sdm
