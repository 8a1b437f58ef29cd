#include "core/continuous/forecast/seasons.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>

namespace sdm {
namespace {

// What is left of `series` around its straight line, with a variance of 1. Empty if nothing is.
Series Standardized(Series series) {
  const double count = static_cast<double>(series.size());
  const double mean = std::accumulate(series.begin(), series.end(), 0.0) / count;
  const auto time = [&](size_t row) { return static_cast<double>(row) - (count - 1) / 2; };
  double slope = 0;
  for (size_t row = 0; row < series.size(); ++row) slope += time(row) * (series[row] - mean);
  slope /= count * (count * count - 1) / 12;
  for (size_t row = 0; row < series.size(); ++row) series[row] -= mean + slope * time(row);
  const double spread =
      std::sqrt(std::inner_product(series.begin(), series.end(), series.begin(), 0.0) / count);
  if (!(spread > 1e-12 * std::abs(mean))) return {};
  for (double& value : series) value /= spread;
  return series;
}

// The autocorrelation of several recordings, and what it says of each period.
class Correlogram {
 public:
  void Add(Series series) {
    series = Standardized(std::move(series));
    const size_t count = series.size();
    if (count == 0) return;
    series.resize(std::bit_ceil(2 * count));
    std::vector<std::complex<double>> spectrum;
    fft_.fwd(spectrum, series);
    for (std::complex<double>& term : spectrum) term = std::norm(term);
    fft_.inv(series, spectrum);
    const size_t lags = count * 3 / 4;
    sums_.resize(std::max(sums_.size(), lags));
    pairs_.resize(sums_.size());
    for (size_t lag = 0; lag < lags; ++lag) {
      sums_[lag] += series[lag];
      pairs_[lag] += static_cast<double>(count - lag);
    }
  }

  // For each period, about the share of the variance that repeats with it, less what chance gives.
  // Each multiple of the period is held against the cycle before it, so slow drift counts for
  // nothing.
  std::vector<double> Strengths(size_t longest) const {
    constexpr size_t kMostCycles = 8;
    std::vector<double> running(sums_.size() + 1);
    for (size_t lag = 0; lag < sums_.size(); ++lag) running[lag + 1] = running[lag] + At(lag);
    std::vector<double> strengths(std::min(longest + 1, sums_.size() * 3 / 4));
    for (size_t period = 2; period < strengths.size(); ++period) {
      double sum = 0;
      double pairs = 0;
      for (size_t lag = period; lag < sums_.size() && lag <= kMostCycles * period; lag += period) {
        const double cycle = (running[lag] - running[lag - period + 1]) / (period - 1);
        sum += pairs_[lag] * (At(lag) - cycle) * (period - 1) / period;
        pairs += pairs_[lag];
      }
      // The longer a period, the more others like it have had their chance.
      const double standard_errors = 2.5 + 0.4 * std::log(period);
      strengths[period] = sum / pairs - standard_errors / std::sqrt(pairs);
    }
    return strengths;
  }

  // The multiple of `season` that stands out most from the multiples beside it, or 0.
  size_t BestMultiple(size_t season, size_t longest) const {
    constexpr double kOddsOfAWeek = 3;
    size_t best = 0;
    double most = 0;
    for (size_t period = 3 * season; period <= longest && 2 * period <= sums_.size();
         period += season) {
      double sum = 0;
      double cycles = 0;
      for (size_t lag = period; lag + season < sums_.size() && cycles < 4; lag += period) {
        sum += At(lag) - (At(lag - season) + At(lag + season)) / 2;
        ++cycles;
      }
      if (period != 7 * season && sum / cycles < 1 / std::sqrt(pairs_[period])) continue;
      // A multiple of the true period does as well as that, so it has to do clearly better.
      const double excess = (period == 7 * season ? kOddsOfAWeek : 1) * sum / std::sqrt(cycles);
      if (excess <= (best > 0 && period % best == 0 ? 1.5 : 1) * most) continue;
      most = excess;
      best = period;
    }
    return best;
  }

 private:
  double At(size_t lag) const { return sums_[lag] / pairs_[lag]; }

  Eigen::FFT<double> fft_;
  std::vector<double> sums_;
  std::vector<double> pairs_;
};

// The shortest period that has much of the strength of the strongest, or 0.
size_t Fundamental(const std::vector<double>& strengths) {
  constexpr double kLeastStrength = 0.02;
  if (strengths.size() < 3 || std::ranges::max(strengths) < kLeastStrength) return 0;
  const double enough = std::ranges::max(strengths) / 2;
  const auto first = std::ranges::find_if(strengths, [&](double s) { return s >= enough; });
  const ptrdiff_t reach = std::min((first - strengths.begin()) / 4 + 1, strengths.end() - first);
  const size_t peak = std::max_element(first, first + reach) - strengths.begin();
  // Noise moves a broad peak by a few rows, so a period of the calendar gets the benefit of doubt.
  for (const size_t usual : kCalendarSeasons) {
    const bool is_near = 20 * std::max(usual, peak) <= 21 * std::min(usual, peak);
    if (is_near && usual < strengths.size() && strengths[usual] > 0.9 * strengths[peak])
      return usual;
  }
  return peak;
}

}  // namespace

std::vector<size_t> FindSeasons(std::span<const Series> recordings, size_t longest) {
  constexpr size_t kLeastRows = 12;
  // A short season shows best in the changes, and a long one in the levels.
  Correlogram levels;
  Correlogram changes;
  for (const Series& series : recordings) {
    if (series.size() < kLeastRows) continue;
    levels.Add(series);
    Series steps(series.size());
    std::adjacent_difference(series.begin(), series.end(), steps.begin());
    changes.Add({steps.begin() + 1, steps.end()});
  }
  const size_t of_levels = Fundamental(levels.Strengths(longest));
  const size_t of_changes = Fundamental(changes.Strengths(longest));
  const auto [shorter, longer] = std::minmax(of_levels, of_changes);
  // Two peaks a day are no season of their own.
  const bool is_harmonic = shorter > 0 && longer % shorter == 0 && longer <= 4 * shorter;
  if (shorter > 0 && !is_harmonic && 2 * longer > 3 * shorter) return {shorter, longer};
  const size_t season = is_harmonic || of_changes == 0 ? longer : of_changes;
  if (season == 0) return {};
  const size_t multiple = levels.BestMultiple(season, longest);
  return multiple > 0 ? std::vector{season, multiple} : std::vector{season};
}

}  // namespace sdm
