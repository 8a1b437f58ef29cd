#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "core/table/types/checks.h"

namespace sdm::table {

// What grows with the rows is allocated for this many.
inline size_t AllocatedRows(size_t rows) { return std::bit_ceil(std::max<size_t>(rows, 64)); }

// Floats in rows, with a column for each output. It can grow both ways, and new cells are 0.
class Matrix {
 public:
  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  std::span<float> operator[](size_t row) { return {cells_.data() + row * stride_, columns_}; }
  std::span<const float> operator[](size_t row) const {
    return {cells_.data() + row * stride_, columns_};
  }

  void Grow(size_t rows, size_t columns) {
    if (const size_t stride = Stride(columns); stride != stride_) {
      std::vector<float> wider(rows_ * stride);
      for (size_t row = 0; row < rows_; ++row) {
        std::ranges::copy((*this)[row], wider.data() + row * stride);
      }
      cells_ = std::move(wider);
      stride_ = stride;
    }
    rows_ = rows;
    columns_ = columns;
    if (rows * stride_ > cells_.capacity()) cells_.reserve(std::bit_ceil(rows) * stride_);
    cells_.resize(rows * stride_);
  }

  static size_t Bytes(size_t rows, size_t columns) {
    return rows * Stride(columns) * sizeof(float);
  }
  void Save(StateWriter& out) const {
    for (size_t row = 0; row < rows_; ++row) out.PutArray<float>((*this)[row]);
  }
  // Into a matrix of the saved size.
  void Load(StateReader& in) {
    for (size_t row = 0; row < rows_; ++row) GetFinite<float>(in, (*this)[row]);
  }

 private:
  // Leaves room, so that a new class seldom moves the cells.
  static size_t Stride(size_t columns) {
    const size_t step = std::max<size_t>(std::bit_floor(columns) / 4, 1);
    return (columns + step - 1) / step * step;
  }

  std::vector<float> cells_;
  size_t rows_ = 0;
  size_t columns_ = 0;
  size_t stride_ = 0;
};

// Turns logits into probabilities. The floor keeps out subnormal floats, which are slow.
inline void Softmax(std::span<float> values) {
  const float top = std::ranges::max(values);
  const auto odds = [top](float value) { return value < top - 16 ? 1e-7F : std::exp(value - top); };
  if (values.size() == 2) {  // A branch on which is the larger would be mispredicted.
    const size_t lower = values[1] < values[0] ? 1 : 0;
    const float other = odds(values[lower]);
    values[lower] = other / (1 + other);
    values[1 - lower] = 1 / (1 + other);
    return;
  }
  float total = 0;
  for (float& value : values) total += value = value == top ? 1 : odds(value);
  for (float& value : values) value /= total;
}

}  // namespace sdm::table
