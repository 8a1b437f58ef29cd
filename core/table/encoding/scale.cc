#include "core/table/encoding/scale.h"

#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include "core/table/types/address.h"
#include "core/table/types/checks.h"
#include "core/table/types/limits.h"

namespace sdm::table {
namespace {

constexpr uint64_t kMaxValuesBetweenMeasures = 1024;
constexpr double kSlowestGlide = 1.0 / 64;

// The mean and standard deviation, after moving `tail` values at each end in to the next one.
std::pair<double, double> WinsorizedMoments(std::span<const double> sorted, size_t tail) {
  const double low = sorted[tail];
  const double high = sorted[sorted.size() - 1 - tail];
  double mean = 0;  // Above `low`, which keeps a constant field's spread at exactly 0.
  for (const double value : sorted) mean += std::clamp(value, low, high) - low;
  mean /= sorted.size();
  double squares = 0;
  for (const double value : sorted)
    squares += std::pow(std::clamp(value, low, high) - low - mean, 2);
  return {low + mean, std::sqrt(squares / sorted.size())};
}

}  // namespace

bool Scale::IsUnfamiliar(double value) const {
  const double margin = (max_ - min_) / 10;
  return value < min_ - margin || value > max_ + margin;
}

void Scale::Observe(double value, std::span<const double> sample, size_t most) {
  min_ = values_ == 0 ? value : std::min(min_, value);
  max_ = values_ == 0 ? value : std::max(max_, value);
  if (++values_ >= next_measure_) {
    Measure(sample, most);
    next_measure_ = values_ + std::min(values_ / 8 + 1, kMaxValuesBetweenMeasures);
  }
  const double glide = std::clamp(16.0 / values_, kSlowestGlide, 1.0);
  centre_ = std::lerp(centre_, measured_centre_, glide);
  spread_ = std::lerp(spread_, measured_spread_, glide);
}

void Scale::Measure(std::span<const double> sample, size_t most) {
  std::vector<double> sorted;
  for (size_t i = 0; i < sample.size(); i += (sample.size() + most - 1) / most) {
    if (sample[i] != kMissing) sorted.push_back(sample[i]);
  }
  if (sorted.empty()) return;
  std::ranges::sort(sorted);
  const size_t tail = sorted.size() < 4 ? 0 : sorted.size() / 50 + 1;
  auto moments = WinsorizedMoments(sorted, tail);
  // In a field that is nearly always the same, the tails are all there is to learn from.
  if (moments.second == 0) moments = WinsorizedMoments(sorted, 0);
  std::tie(measured_centre_, measured_spread_) = moments;
}

void Scale::Save(StateWriter& out) const {
  out.Put<uint64_t>(values_);
  out.Put<uint64_t>(next_measure_);
  for (const double value : {min_, max_, centre_, spread_, measured_centre_, measured_spread_}) {
    out.Put<double>(value);
  }
}

void Scale::Load(StateReader& in) {
  values_ = GetCount(in);
  next_measure_ = GetCount(in);
  for (double* value : {&min_, &max_, &centre_, &spread_, &measured_centre_, &measured_spread_}) {
    *value = in.Get<double>();
    in.Require(std::abs(*value) <= 2 * kMaxCellMagnitude, "a scale is out of range");
  }
}

}  // namespace sdm::table
