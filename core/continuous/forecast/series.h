#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

// One column of one recording, and its repair. NaN stands for a missing value.
namespace sdm {

using Series = std::vector<double>;

Series ColumnOf(std::span<const double> rows, size_t width, size_t column);

// The value that `share` of `values` do not exceed. 0 if there are none.
double Quantile(std::vector<double> values, double share);
// The mean size of the change from one known value to the next.
double MeanStep(std::span<const double> series);

// A column with a period, such as an angle, is learned as a number that never jumps by a turn. This
// moves `value` by whole periods to lie nearest to `target`. A period of 0 stands for a plain
// column.
inline double NearestTurn(double value, double target, double period) {
  return period > 0 ? target + std::remainder(value - target, period) : value;
}
// Moves each known value to lie nearest to the one before, and the first nearest to `start`.
void Unwrap(std::span<double> series, double start, double period);

// Fewer values cannot say what is usual, and are left as they are.
inline constexpr size_t kRowsToJudge = 16;

// Makes missing each value that leaps from its neighbours far more than the others do, and each
// code for a missing one.
void RemoveSpikes(Series& series);
// Where the level jumps once, far more than it ever moves, brings the rows before to the new level.
// With a `season`, the moves that come with it do not count.
void RemoveLevelShifts(Series& series, size_t season = 0);
// Fills each gap with a straight line, or with the shape that it had a `season` away. A series with
// no value becomes zeros.
void Bridge(Series& series, size_t season = 0);

}  // namespace sdm
