#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/state_io.h"

// A batch of real rows is one flat span: the first row's values, then the second's, and so on.
namespace sdm {

// No value that is taken or given is larger than this, so sums of squares cannot overflow.
inline constexpr double kMaxMagnitude = 1e100;

inline double Square(double x) { return x * x; }
inline double Bounded(double value) { return std::clamp(value, -kMaxMagnitude, kMaxMagnitude); }

// The rows of a sequence may have NaN for a missing value.
enum class Missing : bool { kRefused, kAllowed };
inline bool IsMissing(double value) { return std::isnan(value); }

template <typename T>
std::span<T> RowOf(std::span<T> rows, size_t width, size_t index) {
  return rows.subspan(index * width, width);
}

// The number of rows in `values`, if they are whole and every value is a number in range.
// `field` names the batch in the error.
absl::StatusOr<size_t> CountRealRows(absl::string_view field, std::span<const double> values,
                                     size_t width, Missing missing = Missing::kRefused);

// Fills `values` from `in`, and fails the load unless they all lie in [low, high].
void LoadReals(StateReader& in, std::span<double> values, double low = -kMaxMagnitude,
               double high = kMaxMagnitude);
void LoadRealsOrMissing(StateReader& in, std::span<double> values);

}  // namespace sdm
