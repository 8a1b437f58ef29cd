#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/continuous/linear/online_ridge.h"
#include "core/continuous/types/config.h"

namespace sdm {

// The slopes of one affine map from address to data, fitted to all rows.
//
// Where addresses are history, each column is first fitted to its own past, which takes few rows
// and little time at any width. The map of all columns to all columns then fits what is left, if
// the memory is narrow enough to afford it: up to about 256 inputs.
class GlobalMap {
 public:
  explicit GlobalMap(const ContinuousConfig& config);

  static size_t Bytes(const ContinuousConfig& config);

  // `fresh` is false for a row that was learned before.
  void Add(std::span<const double> address, std::span<const double> data, bool fresh);

  // False where addresses are too wide and are not history. The slopes are then 0.
  bool CanPredict() const { return all_columns_ || !own_past_.empty(); }
  void Predict(std::span<const double> address, std::span<double> data) const;
  // Sets `data_step` to the change in the data that goes with `address_step`.
  void Apply(std::span<const double> address_step, std::span<double> data_step) const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  void Refit();

  const size_t address_width_;
  const size_t data_width_;
  uint64_t rows_ = 0;
  uint64_t next_refit_ = 1;
  std::vector<OnlineRidge> own_past_;
  std::optional<OnlineRidge> all_columns_;
};

}  // namespace sdm
