#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// The least and the greatest value of each column. Calls take any number of whole rows.
class ColumnRanges {
 public:
  // Maps a column's range onto [-1, 1].
  struct Units {
    double centre;
    double radius;  // 0 for a constant column.

    friend bool operator==(const Units&, const Units&) = default;
  };

  explicit ColumnRanges(size_t columns);

  // Leaves out missing values.
  void Include(std::span<const double> rows);
  // Extends each range by its own length on both sides.
  void Triple();
  void StopAtZero(size_t column) { lows_[column] = std::max(lows_[column], 0.0); }
  void Clamp(std::span<double> rows) const;

  double low(size_t column) const { return lows_[column]; }
  Units UnitsOf(size_t column) const;
  void ToUnitRange(std::span<double> rows) const;
  void FromUnitRange(std::span<double> rows) const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  // Until the first row each low is above its high.
  std::vector<double> lows_;
  std::vector<double> highs_;
};

}  // namespace sdm
