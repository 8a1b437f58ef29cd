#include "core/continuous/types/real_rows.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"

namespace sdm {

absl::StatusOr<size_t> CountRealRows(absl::string_view field, std::span<const double> values,
                                     size_t width, Missing missing) {
  if (values.size() % width != 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s has %d values, which is not a whole number of rows of %d", field,
                        values.size(), width));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) <= kMaxMagnitude) continue;
    if (missing == Missing::kAllowed && IsMissing(values[i])) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "%s has %g in row %d, column %d (counting from 0); send finite numbers within ±%g", field,
        values[i], i / width, i % width, kMaxMagnitude));
  }
  return values.size() / width;
}

void LoadReals(StateReader& in, std::span<double> values, double low, double high) {
  in.GetArray<double>(values);
  in.Require(std::ranges::all_of(values, [&](double v) { return v >= low && v <= high; }),
             "a real number is out of range");
}

void LoadRealsOrMissing(StateReader& in, std::span<double> values) {
  in.GetArray<double>(values);
  in.Require(std::ranges::none_of(values, [](double v) { return std::abs(v) > kMaxMagnitude; }),
             "a real number is out of range");
}

}  // namespace sdm
