#include "core/continuous/sequence/column_ranges.h"

#include <algorithm>

#include "core/continuous/types/real_rows.h"

namespace sdm {

ColumnRanges::ColumnRanges(size_t columns)
    : lows_(columns, kMaxMagnitude), highs_(columns, -kMaxMagnitude) {}

void ColumnRanges::Include(std::span<const double> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t column = i % lows_.size();
    lows_[column] = std::min(lows_[column], rows[i]);
    highs_[column] = std::max(highs_[column], rows[i]);
  }
}

void ColumnRanges::Triple() {
  for (size_t column = 0; column < lows_.size(); ++column) {
    const double length = highs_[column] - lows_[column];
    lows_[column] = Bounded(lows_[column] - length);
    highs_[column] = Bounded(highs_[column] + length);
  }
}

void ColumnRanges::Clamp(std::span<double> rows) const {
  for (size_t i = 0; i < rows.size(); ++i) {
    const size_t column = i % lows_.size();
    rows[i] = std::min(std::max(rows[i], lows_[column]), highs_[column]);
  }
}

ColumnRanges::Units ColumnRanges::UnitsOf(size_t column) const {
  return {.centre = (lows_[column] + highs_[column]) / 2,
          .radius = std::max(0.0, (highs_[column] - lows_[column]) / 2)};
}

void ColumnRanges::ToUnitRange(std::span<double> rows) const {
  for (size_t i = 0; i < rows.size(); ++i) {
    const Units units = UnitsOf(i % lows_.size());
    rows[i] = Bounded((rows[i] - units.centre) / (units.radius > 0 ? units.radius : 1));
  }
}

void ColumnRanges::FromUnitRange(std::span<double> rows) const {
  for (size_t i = 0; i < rows.size(); ++i) {
    const Units units = UnitsOf(i % lows_.size());
    rows[i] = Bounded(units.centre + rows[i] * units.radius);
  }
}

void ColumnRanges::Save(StateWriter& out) const {
  out.PutArray<double>(lows_);
  out.PutArray<double>(highs_);
}

void ColumnRanges::Load(StateReader& in) {
  LoadReals(in, lows_);
  LoadReals(in, highs_);
}

}  // namespace sdm
