#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// Tells wild values from the rest as rows arrive. A value is wild if it lies far outside the range
// of its column, until others like it show that the range has grown.
class UsualRanges {
 public:
  // No value is wild before this many rows have shown what is usual.
  static constexpr uint64_t kFirstRows = 32;

  explicit UsualRanges(size_t width);
  // The ranges of `rows`, without the one or two values that lie far from the rest of a column.
  static UsualRanges Around(std::span<const double> rows, size_t width);
  static size_t Bytes(size_t width) { return width * sizeof(Column); }

  // Widens the ranges by the values that are not wild, and returns whether all were so.
  bool Admit(std::span<const double> row);
  // Takes a row as usual, whatever it is.
  void Include(std::span<const double> row);
  // Whether `values`, which may be only the first of a row, are near enough to the ranges.
  bool Covers(std::span<const double> values) const;
  double low(size_t column) const { return columns_[column].low; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  struct Column {
    double low;
    double high;
    // The last wild value, the row that had it, and how many like it there have been.
    double last_wild = 0;
    uint64_t last_wild_row = 0;
    uint64_t repeats = 0;

    double Excess(double value) const;
    void Include(double value);
  };

  bool IsFar(const Column& column, double value) const;
  // Counts a far value, and returns whether it has proved real.
  bool Confirms(Column& column, double value) const;

  uint64_t rows_ = 0;
  std::vector<Column> columns_;
};

}  // namespace sdm
