#include "core/continuous/forecast/autoregression.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/continuous/kernels/real_kernels.h"
#include "core/continuous/linear/ridge_solver.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kMaxLags = 64;
constexpr size_t kMaxFittedRows = 4096;
constexpr int kSmoothingTaps = 3;  // On either side.

// Huber's regression, by reweighted least squares. `design` has a row for each input, and all are
// of about unit size. The ridge follows the noise, so an exact rule is fitted exactly.
std::vector<double> RobustRidge(std::span<const double> design, std::span<const double> targets) {
  constexpr int kLeastRounds = 3;
  constexpr int kMostRounds = 10;
  const size_t rows = targets.size();
  const size_t inputs = design.size() / rows;
  std::vector<double> slopes(inputs);
  std::vector<double> gram(inputs * inputs);
  std::vector<double> misses(rows);
  std::vector<double> weights(rows);
  std::vector<double> weighted(rows);
  double last_noise = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    std::ranges::fill(misses, 0.0);
    real::AddWeightedRows(design.data(), slopes, misses);
    for (size_t row = 0; row < rows; ++row) misses[row] = std::abs(targets[row] - misses[row]);
    const double bend = std::max(1.5 * Quantile(misses, 0.75), 1e-9);
    double noise = 0;
    for (size_t row = 0; row < rows; ++row) {
      weights[row] = misses[row] > bend ? bend / misses[row] : 1;
      noise += std::pow(weights[row] * misses[row], 2) / rows;
    }
    if (round >= kLeastRounds && !(4 * noise < last_noise)) break;
    last_noise = noise;
    for (size_t i = 0; i < inputs; ++i) {
      for (size_t row = 0; row < rows; ++row) weighted[row] = weights[row] * design[i * rows + row];
      real::MultiplyRows(&design[i * rows], weighted,
                         std::span(gram).subspan(i * inputs + i, inputs - i));
      real::MultiplyRows(targets.data(), weighted, {&slopes[i], 1});
    }
    SolveRidge(gram, inputs, 2.0 * inputs * noise + 1e-12 * rows, slopes);
  }
  return slopes;
}

}  // namespace

Autoregression Autoregression::Fit(Form form, std::span<const Series> recordings) {
  Autoregression fit;
  fit.form_ = std::move(form);
  Series all;
  for (const Series& series : recordings) all.insert(all.end(), series.begin(), series.end());
  if (fit.form_.is_logarithmic) fit.least_ = std::ranges::min(all) / 2;
  if (fit.form_.season == 0) fit.level_ = Quantile(std::move(all), 0.5);
  std::vector<Track> tracks;
  for (const Series& series : recordings) tracks.push_back(fit.TrackOf(series));
  fit.Regress(tracks);
  return fit;
}

void Autoregression::Regress(std::span<const Track> tracks) {
  const std::vector<size_t>& lags = form_.lags;
  slopes_.assign(lags.size() + 1, 0);
  // Early rows lack a baseline, or their nearest lags.
  const size_t first = form_.season + (form_.season > 1 || lags.empty() ? 1 : lags.back());
  std::vector<std::pair<const Series*, size_t>> rows;
  std::vector<double> sizes;
  for (size_t i = tracks.size(); i-- > 0;) {
    const Series& departures = tracks[i].departures;
    for (size_t row = departures.size(); row-- > first && rows.size() < kMaxFittedRows;) {
      rows.emplace_back(&departures, row);
      sizes.push_back(std::abs(departures[row]));
    }
  }
  limit_ = 1.5 * Quantile(sizes, 0.9);
  const size_t inputs = lags.size() + (form_.has_drift ? 1 : 0);
  const double unit = std::accumulate(sizes.begin(), sizes.end(), 0.0) / (sizes.size() + 1);
  if (inputs == 0 || !(unit > 1 / kMaxMagnitude)) return;

  std::vector<double> design(inputs * rows.size(), 1);
  std::vector<double> targets(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [departures, row] = rows[i];
    targets[i] = (*departures)[row] / unit;
    for (size_t j = 0; j < lags.size(); ++j) {
      design[j * rows.size() + i] = Input(*departures, row, lags[j]) / unit;
    }
  }
  std::ranges::copy(RobustRidge(design, targets), slopes_.begin());
  slopes_.back() *= unit;
  optimism_ = 1 + 3.0 * inputs / rows.size();
}

Autoregression Autoregression::ConstantVelocity(size_t steps) {
  Autoregression fit;
  fit.form_.season = 1;
  fit.limit_ = kMaxMagnitude;
  for (size_t lag = 1; lag <= steps; ++lag) {
    fit.form_.lags.push_back(lag);
    fit.slopes_.push_back(1.0 / steps);
  }
  fit.slopes_.push_back(0);
  return fit;
}

void Autoregression::Rescale(double factor, double level) {
  level_ = Bounded(level);
  if (form_.is_logarithmic) {
    least_ = std::max(least_ * std::min(factor, 1.0), 1 / kMaxMagnitude);
  } else {
    limit_ = Bounded(limit_ * factor);
    slopes_.back() = Bounded(slopes_.back() * factor);
  }
}

size_t Autoregression::history() const {
  return std::max<size_t>(1, form_.season * form_.cycles + form_.smoothing +
                                 (form_.lags.empty() ? 0 : form_.lags.back()));
}

double Autoregression::Baseline(const Series& values) const {
  if (form_.season == 0) return level_;
  const int taps = form_.smoothing > 0 ? kSmoothingTaps : 0;
  double sum = 0;
  size_t count = 0;
  for (size_t cycle = 1; cycle <= form_.cycles && cycle * form_.season <= values.size(); ++cycle) {
    const auto centre = static_cast<ptrdiff_t>(values.size() - cycle * form_.season);
    for (int tap = -taps; tap <= taps; ++tap) {
      const ptrdiff_t row = centre + tap * static_cast<ptrdiff_t>(form_.smoothing / kSmoothingTaps);
      sum += values[std::max<ptrdiff_t>(row, 0)];
      ++count;
    }
  }
  return count > 0 ? sum / count : NAN;
}

void Autoregression::Append(double value, double baseline, Track& track) const {
  track.values.push_back(value);
  track.departures.push_back(std::isnan(baseline) ? 0 : value - baseline);
}

// A change far larger than those that were fitted is a step, and says nothing of the next.
double Autoregression::Input(const Series& departures, size_t row, size_t lag) const {
  if (lag > row) return 0;
  const double departure = departures[row - lag];
  return form_.season == 1 ? std::clamp(departure, -limit_, limit_) : departure;
}

Autoregression::Track Autoregression::TrackOf(std::span<const double> series) const {
  Track track;
  for (const double value : series) {
    Append(form_.is_logarithmic ? std::log(std::max(value, least_)) : value, Baseline(track.values),
           track);
  }
  return track;
}

double Autoregression::Next(Track& track) const {
  const double baseline = Baseline(track.values);
  double value = baseline + slopes_.back();
  for (size_t i = 0; i < form_.lags.size(); ++i) {
    value += slopes_[i] * Input(track.departures, track.departures.size(), form_.lags[i]);
  }
  // A series that has left its level far behind is not pulled back to it.
  const auto is_far = [&](double departure) { return std::abs(departure) > 2 * limit_; };
  const size_t recent = std::min<size_t>(3, track.departures.size());
  const bool has_left =
      form_.season == 0 && std::ranges::all_of(std::span(track.departures).last(recent), is_far);
  value = has_left || std::isnan(value) ? track.values.back() : Bounded(value);
  Append(value, baseline, track);
  return form_.is_logarithmic ? Bounded(std::exp(value)) : value;
}

void Autoregression::Save(const Track& track, StateWriter& out) const {
  for (const size_t size : {form_.season, form_.cycles, form_.smoothing}) out.Put<uint64_t>(size);
  out.PutVector(form_.lags);
  out.Put<uint8_t>(form_.is_logarithmic ? 1 : 0);
  out.Put<double>(level_);
  out.Put<double>(limit_);
  out.PutArray<double>(slopes_);
  const size_t rows = std::min(track.values.size(), history());
  out.Put<uint64_t>(rows);
  out.PutArray<double>(std::span(track.values).last(rows));
}

Autoregression Autoregression::Load(StateReader& in, size_t max_history, Track& track) {
  Autoregression fit;
  Form& form = fit.form_;
  form.season = in.GetSize(max_history, 0);
  form.cycles = in.GetSize(kMaxCycles, 0);
  form.smoothing = in.GetSize(form.season / 2, 0);
  form.lags = in.GetVector<size_t>(kMaxLags);
  in.Require(std::ranges::all_of(form.lags, [&](size_t l) { return l > 0 && l <= max_history; }),
             "a lag is out of range");
  form.is_logarithmic = in.Get<uint8_t>() != 0;
  LoadReals(in, {&fit.level_, 1});
  LoadReals(in, {&fit.limit_, 1}, 0, 4 * kMaxMagnitude);
  fit.slopes_.resize(form.lags.size() + 1);
  in.GetArray<double>(fit.slopes_);  // Any are safe, since Next checks what they give.
  Series values(in.GetSize(max_history, 0));
  LoadReals(in, values);
  in.Require(!values.empty(), "a track is empty");
  for (const double value : values) fit.Append(value, fit.Baseline(track.values), track);
  return fit;
}

}  // namespace sdm
