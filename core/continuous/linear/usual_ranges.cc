#include "core/continuous/linear/usual_ranges.h"

#include <algorithm>

#include "core/continuous/types/real_rows.h"

namespace sdm {

double UsualRanges::Column::Excess(double value) const {
  return value - std::min(std::max(value, low), high);
}

void UsualRanges::Column::Include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

UsualRanges::UsualRanges(size_t width) : columns_(width, {kMaxMagnitude, -kMaxMagnitude}) {}

UsualRanges UsualRanges::Around(std::span<const double> rows, size_t width) {
  constexpr size_t kTrimmed = 2;
  UsualRanges ranges(width);
  ranges.rows_ = kFirstRows;
  std::vector<double> values(rows.size() / width);
  for (size_t i = 0; i < width; ++i) {
    for (size_t row = 0; row < values.size(); ++row) values[row] = rows[row * width + i];
    std::ranges::sort(values);
    const Column middle{values[kTrimmed], values[values.size() - 1 - kTrimmed]};
    for (const double value : values) {
      if (!ranges.IsFar(middle, value)) ranges.columns_[i].Include(value);
    }
  }
  return ranges;
}

// The more rows a range has stood, the less it is expected to grow.
bool UsualRanges::IsFar(const Column& column, double value) const {
  const double length = column.high - column.low;
  return rows_ >= kFirstRows && length > 0 &&
         std::abs(column.Excess(value)) > length * (0.75 + 256.0 / rows_);
}

bool UsualRanges::Confirms(Column& column, double value) const {
  const double excess = column.Excess(value);
  const double ratio = column.Excess(column.last_wild) / excess;
  const bool goes_on = column.last_wild_row + 1 == rows_ && ratio > 0;
  // A code for "no reading", such as -9999, is far out and the same each time.
  const bool is_code =
      value == column.last_wild && value != 0 && std::abs(excess) > 10 * (column.high - column.low);
  column.repeats = goes_on || (ratio > 0.5 && ratio < 2) ? column.repeats + 1 : 1;
  column.last_wild = value;
  column.last_wild_row = rows_;
  return column.repeats >= (is_code ? 128 : 3);
}

bool UsualRanges::Admit(std::span<const double> row) {
  bool is_usual = true;
  for (size_t i = 0; i < row.size(); ++i) {
    if (IsFar(columns_[i], row[i]) && !Confirms(columns_[i], row[i])) {
      is_usual = false;
    } else {
      columns_[i].Include(row[i]);
    }
  }
  ++rows_;
  return is_usual;
}

void UsualRanges::Include(std::span<const double> row) {
  for (size_t i = 0; i < row.size(); ++i) columns_[i].Include(row[i]);
  ++rows_;
}

bool UsualRanges::Covers(std::span<const double> values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    const Column& column = columns_[i];
    if (column.Excess(values[i]) != 0 && IsFar(column, values[i])) return false;
  }
  return true;
}

void UsualRanges::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  for (const Column& column : columns_) {
    for (const double value : {column.low, column.high, column.last_wild}) out.Put<double>(value);
    out.Put<uint64_t>(column.last_wild_row);
    out.Put<uint64_t>(column.repeats);
  }
}

// Any values are safe here: they decide only which rows are set aside.
void UsualRanges::Load(StateReader& in) {
  rows_ = in.Get<uint64_t>();
  for (Column& column : columns_) {
    for (double* value : {&column.low, &column.high, &column.last_wild}) *value = in.Get<double>();
    column.last_wild_row = in.Get<uint64_t>();
    column.repeats = in.Get<uint64_t>();
  }
}

}  // namespace sdm
