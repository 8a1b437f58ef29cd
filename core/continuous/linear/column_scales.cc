#include "core/continuous/linear/column_scales.h"

#include <algorithm>
#include <cmath>

#include "core/continuous/kernels/real_kernels.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

// Scaled values stop here, so that their squares add up within a float.
constexpr double kFarthest = 1e12;
constexpr double kLeastSpread = 1e-140;
constexpr double kLeastRelativeSpread = 1e-15;
// How far the running variance may stray from the one in use, as a factor.
constexpr double kVarianceSlack = 1.25;
// After the first rows steps are kept apart, which bounds the cost of wild data.
constexpr uint64_t kEarlyRows = 256;
constexpr uint64_t kRowsPerStep = 8;
// A column trends if it correlates this well with the row's number.
constexpr double kTrendCorrelation = 0.6;

bool Varies(double mean, double variance) {
  const double least = std::max(kLeastSpread, kLeastRelativeSpread * std::abs(mean));
  return variance > least * least;
}

}  // namespace

double InverseSpread(double mean, double variance) {
  return Varies(mean, variance) ? 1 / std::sqrt(variance) : 0;
}

ColumnScales::ColumnScales(size_t width)
    : means_(width),
      variances_(width),
      trends_(width),
      weights_(width, 1.0),
      centres_(width),
      factors_(width) {}

bool ColumnScales::Add(std::span<const double> row) {
  const double share = 1 / (static_cast<double>(rows_++) + 1);
  bool stale = false;
  for (size_t i = 0; i < row.size(); ++i) {
    const double step = row[i] - means_[i];
    means_[i] += share * step;
    variances_[i] = (1 - share) * (variances_[i] + share * step * step);
    trends_[i] = (1 - share) * (trends_[i] + step / 2);
    const double ratio = variances_[i] * InverseSpreadOf(i) * InverseSpreadOf(i);
    stale |= Varies(means_[i], variances_[i]) ? ratio > kVarianceSlack || ratio < 1 / kVarianceSlack
                                              : factors_[i] != 0;
  }
  if (!stale || (rows_ > kEarlyRows && rows_ % kRowsPerStep != 0)) return false;
  Adopt();
  return true;
}

void ColumnScales::SetWeights(std::span<const double> weights) {
  weights_.assign(weights.begin(), weights.end());
  Adopt();
}

void ColumnScales::Adopt() {
  centres_ = means_;
  for (size_t i = 0; i < factors_.size(); ++i) {
    factors_[i] = weights_[i] * InverseSpread(means_[i], variances_[i]);
  }
}

double ColumnScales::Difference(std::span<const double> row, std::span<const double> origin,
                                double* out) const {
  return real::ScaleDifference(row, origin.data(), factors_.data(), kFarthest, out);
}

std::vector<float> ColumnScales::Standardize(std::span<const double> row) const {
  std::vector<double> scaled(row.size());
  Difference(row, centres_, scaled.data());
  return {scaled.begin(), scaled.end()};
}

double ColumnScales::SquaredDistanceFromConstants(std::span<const double> row) const {
  double sum = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    if (factors_[i] != 0) continue;
    const double unit = std::abs(means_[i]) > kLeastSpread ? std::abs(means_[i]) : 1;
    const double distance = std::min(std::abs(row[i] - means_[i]) / unit, kFarthest);
    sum += distance * distance;
  }
  return sum;
}

bool ColumnScales::IsAheadOfTrend(std::span<const double> row) const {
  const double spread_of_row_numbers = static_cast<double>(rows_) / std::sqrt(12);
  size_t varying = 0;
  size_t ahead = 0;
  for (size_t i = 0; i < row.size(); ++i) {
    const double unit = InverseSpread(means_[i], variances_[i]);
    const double correlation = trends_[i] * unit / spread_of_row_numbers;
    const double lead = (row[i] - means_[i]) * std::copysign(unit, correlation);
    varying += unit != 0 ? 1 : 0;
    ahead += std::abs(correlation) > kTrendCorrelation && lead > 0.5 ? 1 : 0;
  }
  return 4 * ahead >= varying;
}

void ColumnScales::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  for (const auto* values : {&means_, &variances_, &trends_, &weights_, &centres_, &factors_}) {
    out.PutArray<double>(*values);
  }
}

void ColumnScales::Load(StateReader& in) {
  constexpr double kLimit = 4 * kMaxMagnitude;
  rows_ = in.Get<uint64_t>();
  LoadReals(in, means_, -kLimit, kLimit);
  LoadReals(in, variances_, 0, kLimit * kLimit);
  in.GetArray<double>(trends_);
  LoadReals(in, weights_, 1e-6, 1);
  LoadReals(in, centres_, -kLimit, kLimit);
  LoadReals(in, factors_, 0, 2 / kLeastSpread);
}

}  // namespace sdm
