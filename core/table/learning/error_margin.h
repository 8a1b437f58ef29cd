#pragma once

#include <cstdint>
#include <vector>

#include "core/base/state_io.h"

namespace sdm::table {

// The size of a number's recent errors.
class ErrorMargin {
 public:
  ErrorMargin() = default;
  explicit ErrorMargin(size_t kept) : kept_(kept) {}

  void Add(double error);
  // Nine in ten were at most this.
  double value() const { return margin_; }
  uint64_t added() const { return added_; }
  // A larger error is an outlier. Even a long run of outliers hardly moves this.
  double outlier_error() const { return outlier_error_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in, uint32_t version);

 private:
  size_t kept_ = 256;
  std::vector<double> errors_;
  uint64_t added_ = 0;
  double margin_ = 0;
  double outlier_error_ = 0;
};

}  // namespace sdm::table
