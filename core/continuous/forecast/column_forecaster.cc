#include "core/continuous/forecast/column_forecaster.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>
#include <utility>

#include "core/continuous/forecast/seasons.h"

namespace sdm {
namespace {

using Form = Autoregression::Form;

std::vector<size_t> FirstLags(size_t count) {
  std::vector<size_t> lags(count);
  std::iota(lags.begin(), lags.end(), 1);
  return lags;
}

bool IsPositive(std::span<const Series> recordings) {
  return std::ranges::all_of(recordings, [](const Series& s) { return std::ranges::min(s) > 0; });
}

// Candidates that need no more than `rows` to start from.
std::vector<Autoregression> PlainCandidates(std::span<const Series> recordings, size_t rows) {
  const std::vector<size_t> changes = FirstLags(rows - 1);
  std::vector<Autoregression> candidates;
  for (Form form : std::initializer_list<Form>{{.season = 1},
                                               {.season = 1, .lags = changes},
                                               {.season = 1, .lags = changes, .has_drift = true},
                                               {.season = 1, .cycles = 8, .lags = {1}},
                                               {.season = 0, .lags = FirstLags(rows)}}) {
    candidates.push_back(Autoregression::Fit(std::move(form), recordings));
  }
  if (IsPositive(recordings)) {
    const Form growth{.season = 1,
                      .lags = FirstLags(std::min<size_t>(rows - 1, 2)),
                      .has_drift = true,
                      .is_logarithmic = true};
    candidates.push_back(Autoregression::Fit(growth, recordings));
  }
  if (rows > 1) candidates.push_back(Autoregression::ConstantVelocity(1));
  if (rows > 3) candidates.push_back(Autoregression::ConstantVelocity(3));
  return candidates;
}

// The last few rows, and those around the same time in recent seasons, up to `longest`.
std::vector<size_t> SeasonalLags(std::span<const size_t> seasons, size_t longest) {
  std::set<size_t> lags;
  const auto add = [&](size_t first, size_t last) {
    for (size_t lag = first; lag <= std::min(last, longest); ++lag) lags.insert(lag);
  };
  add(1, 4);
  for (const size_t season : seasons) {
    add(season - 1, season + 2);
    const size_t cycles = season == seasons.front() ? 3 : 2;
    for (size_t cycle = 2; cycle <= cycles; ++cycle) add(cycle * season, cycle * season + 1);
  }
  if (seasons.size() > 1) add(seasons[0] + seasons[1], seasons[0] + seasons[1] + 1);
  return {lags.begin(), lags.end()};
}

std::vector<Autoregression> SeasonalCandidates(std::span<const Series> recordings,
                                               std::span<const size_t> seasons,
                                               size_t max_history) {
  // A long season has few cycles, and neighbouring rows can make up for them.
  constexpr size_t kLongSeason = 48;
  const size_t rows = std::ranges::max(recordings, {}, &Series::size).size();
  const std::vector<size_t> lags = SeasonalLags(seasons, std::min(rows, max_history) / 3);
  std::vector<Form> forms;
  for (const size_t season : seasons) {
    const size_t most = std::min(Autoregression::kMaxCycles, max_history * 3 / 5 / season);
    forms.push_back({.season = season});
    forms.push_back({.season = season, .lags = lags, .has_drift = true});
    forms.push_back({.season = season, .cycles = std::min<size_t>(2, most), .lags = lags});
    forms.push_back({.season = season, .cycles = most, .lags = FirstLags(2)});
    forms.push_back({.season = season, .cycles = most, .lags = lags});
    if (season >= kLongSeason) {
      forms.push_back(
          {.season = season, .cycles = most, .smoothing = season / 16, .lags = FirstLags(3)});
    }
  }
  const bool is_positive = IsPositive(recordings);
  std::vector<Autoregression> candidates;
  for (Form& form : forms) {
    candidates.push_back(Autoregression::Fit(form, recordings));
    form.is_logarithmic = true;
    if (is_positive && !form.lags.empty())
      candidates.push_back(Autoregression::Fit(form, recordings));
  }
  return candidates;
}

// The mean of the values that are not NaN, or NaN.
double KnownMean(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    sum += std::isnan(value) ? 0 : value;
    count += std::isnan(value) ? 0 : 1;
  }
  return count > 0 ? sum / count : NAN;
}

// A row of a recording from which candidates forecast.
struct Origin {
  size_t recording;
  size_t row;
};

// Rolling-origin evaluation of forecasts on a column's past.
class Backtest {
 public:
  // `truth` keeps the gaps that are filled in `bridged`. Both must outlive this.
  Backtest(std::span<const Series> truth, std::span<const Series> bridged)
      : truth_(truth), bridged_(bridged) {}

  // Up to `count` origins after the `first` rows of a recording, within the last `reach` of all.
  std::vector<Origin> Origins(size_t first, size_t reach, size_t count) const {
    std::vector<Origin> all;
    for (size_t i = truth_.size(); i-- > 0;) {
      for (size_t row = truth_[i].size(); row-- > first && all.size() < reach;)
        all.push_back({i, row});
    }
    if (all.size() <= count) return all;
    // The golden ratio spreads them over the phases of any season.
    std::vector<Origin> origins;
    for (size_t i = 0; i < count; ++i) {
      const double place = i + std::fmod(i * std::numbers::phi, 1);
      origins.push_back(all[static_cast<size_t>(place * all.size() / count)]);
    }
    return origins;
  }

  // The errors of a forecast from each origin, as far as its recording goes. Latest origins first.
  std::vector<Series> ErrorsOf(Ensemble ensemble, std::span<const Origin> origins,
                               size_t steps) const {
    std::vector<Series> forecasts;
    size_t followed = truth_.size();
    for (const auto& [recording, row] : origins) {
      if (std::exchange(followed, recording) != recording) ensemble.SetSeries(bridged_[recording]);
      ensemble.Rewind(row);
      Series& forecast = forecasts.emplace_back(std::min(steps, truth_[recording].size() - row));
      for (size_t step = 0; step < forecast.size(); ++step)
        forecast[step] = ensemble.Next(step + 1);
    }
    return Errors(std::move(forecasts), origins);
  }

  std::vector<Series> Errors(std::vector<Series> forecasts, std::span<const Origin> origins) const {
    for (size_t i = 0; i < origins.size(); ++i) {
      const auto truth = std::span(truth_[origins[i].recording]).subspan(origins[i].row);
      forecasts[i].resize(std::min(forecasts[i].size(), truth.size()));
      for (size_t step = 0; step < forecasts[i].size(); ++step) {
        forecasts[i][step] = std::abs(forecasts[i][step] - truth[step]);
      }
    }
    return forecasts;
  }

 private:
  std::span<const Series> truth_;
  std::span<const Series> bridged_;
};

// The mean error over the first `steps` of all trials.
double MeanError(std::span<const Series> errors, size_t steps) {
  Series all;
  for (const Series& trial : errors) {
    all.insert(all.end(), trial.begin(), trial.begin() + std::min(steps, trial.size()));
  }
  const double mean = KnownMean(all);
  return std::isnan(mean) ? 0 : mean;
}

// Shares for the `count` least errors, which fall steeply as the error grows.
std::vector<double> SharesOf(const std::vector<double>& errors, size_t count) {
  std::vector<size_t> order(errors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t candidate) { return errors[candidate]; });
  std::vector<double> shares(errors.size());
  shares[order[0]] = 1;
  for (size_t i = 1; i < std::min(count, order.size()) && errors[order[0]] > 0; ++i) {
    const double share = std::pow(errors[order[0]] / errors[order[i]], 6);
    if (share > 0.05) shares[order[i]] = share;
  }
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
  return shares;
}

// Combines the candidates that forecast best from the origins.
Method Choose(std::span<const Autoregression> candidates, const Backtest& backtest,
              std::span<const Origin> origins, size_t steps) {
  std::vector<double> first_errors;
  std::vector<double> later_errors;
  for (const Autoregression& candidate : candidates) {
    Ensemble alone;
    alone.Add(candidate, {1, 1});
    const auto errors = backtest.ErrorsOf(std::move(alone), origins, steps);
    first_errors.push_back(candidate.optimism() * MeanError(errors, 1));
    later_errors.push_back(candidate.optimism() * MeanError(errors, steps));
  }
  const std::vector<double> first = SharesOf(first_errors, 2);
  const std::vector<double> later = SharesOf(later_errors, Ensemble::kMaxMembers - 2);
  Method method{.locations = {}};
  double optimism = 0;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (const Share share{first[i], later[i]}; share.any())
      method.ensemble.Add(candidates[i], share);
    optimism += later[i] * candidates[i].optimism();
  }
  method.errors = ErrorProfile(backtest.ErrorsOf(method.ensemble, origins, steps));
  // Candidates that were chosen for small errors will have larger ones on new rows.
  method.errors.Scale(1.1 * optimism);
  return method;
}

// The locations' share, from their error over the ensemble's in the first `steps`. The trials in
// which they met something for the first time should not count, so the worst third is left out.
double LocationShare(std::span<const Series> theirs, std::span<const Series> ours, size_t steps) {
  const auto trimmed_sum = [&](std::span<const Series> trials) {
    std::vector<double> errors;
    for (const Series& trial : trials) errors.push_back(MeanError({&trial, 1}, steps));
    std::ranges::sort(errors);
    return std::accumulate(errors.begin(), errors.end() - std::ssize(errors) / 3, 0.0);
  };
  const double our_error = trimmed_sum(ours);
  if (our_error == 0) return 0;
  // Few trials prove little, and the regressions are the safer guess.
  const double lead = std::log2(our_error / trimmed_sum(theirs)) - 1.0 / ours.size();
  return std::clamp(0.25 + lead, 0.0, 1.0);
}

}  // namespace

ColumnForecaster::ColumnForecaster(std::vector<Series> recordings,
                                   std::span<const LocationTrial> location_trials, Limits limits) {
  constexpr size_t kPlainSteps = 16;
  constexpr size_t kMostSteps = 128;
  constexpr size_t kLeastOrigins = 4;
  for (Series& series : recordings) RemoveSpikes(series);
  const std::vector<Series> unshifted = recordings;
  size_t rows = 0;
  size_t longest = 0;
  size_t origin_count = 0;
  std::vector<double> scales;
  for (Series& series : recordings) {
    RemoveLevelShifts(series);
    mean_step_ += scales.emplace_back(MeanStep(series)) * series.size();
    rows += series.size();
    origin_count += series.size() - std::min(series.size(), limits.least_cue);
    longest = std::max(longest, series.size());
  }
  mean_step_ /= std::max<size_t>(rows, 1);
  // A few trials, on the rows that the regressions were fitted to, show errors that are far too
  // small. The trials of the locations do not overlap, so each is worth several.
  constexpr double kTrialsToTrust = 24;
  const size_t trials = limits.max_history > 0 ? origin_count : 4 * location_trials.size();
  doubt_ = std::clamp(1.25 * (1 - trials / kTrialsToTrust), 0.0, 1.0);

  std::vector<Origin> location_origins;
  std::vector<Series> location_errors;
  for (const LocationTrial& trial : location_trials) {
    location_origins.push_back({trial.recording, trial.origin});
    location_errors.push_back(trial.forecast);
  }
  location_errors = Backtest(unshifted, {}).Errors(std::move(location_errors), location_origins);
  const ErrorProfile location_profile(location_errors);
  plain_.errors = location_profile;
  if (limits.max_history == 0 || recordings.empty()) return;

  std::vector<Series> bridged = recordings;
  for (Series& series : bridged) Bridge(series);
  double distance = 0;
  for (const Series& series : bridged) distance += std::abs(series.back() - series.front());
  has_trend_ = 2 * distance > mean_step_ * rows;
  const Backtest backtest(recordings, bridged);
  const bool are_unlike = Quantile(scales, 0.8) > 10 * Quantile(scales, 0.2);
  const auto share_with_locations = [&](Method& method) {
    if (are_unlike) return;  // The ensemble is not yet rescaled for each, so it would lose.
    std::vector<Origin> origins;
    std::vector<Series> theirs;
    size_t steps = 0;
    for (size_t i = 0; i < location_origins.size(); ++i) {
      if (location_origins[i].row < method.ensemble.least_rows()) continue;
      origins.push_back(location_origins[i]);
      steps = std::max(steps, theirs.emplace_back(location_errors[i]).size());
    }
    const auto ours = backtest.ErrorsOf(method.ensemble, origins, steps);
    method.locations = {LocationShare(theirs, ours, 2), LocationShare(theirs, ours, steps)};
    if (method.locations.later == 1) method.errors = location_profile;
  };

  std::vector<Origin> origins = backtest.Origins(limits.least_cue, rows, 128);
  if (origins.size() < kLeastOrigins) return;
  std::vector<Autoregression> candidates = PlainCandidates(bridged, limits.least_cue);
  std::erase_if(candidates,
                [&](const auto& candidate) { return are_unlike && candidate.form().season == 0; });
  plain_ = Choose(candidates, backtest, origins, kPlainSteps);
  share_with_locations(plain_);

  const std::vector<size_t> seasons = FindSeasons(bridged, limits.max_history / 2);
  if (seasons.empty()) return;
  const size_t steps = std::clamp(2 * seasons.front(), kPlainSteps, kMostSteps);
  const size_t reach = std::max(5 * steps, 2 * seasons.back());
  origins =
      backtest.Origins(std::max(seasons.back() + 1, std::min(2 * seasons.back(), longest * 2 / 3)),
                       reach * recordings.size(), 64);
  if (origins.size() < kLeastOrigins) return;
  for (size_t i = 0; i < recordings.size(); ++i) {
    RemoveLevelShifts(recordings[i], seasons.front());
    bridged[i] = recordings[i];
    Bridge(bridged[i], seasons.front());
  }
  std::ranges::move(SeasonalCandidates(bridged, seasons, limits.max_history),
                    std::back_inserter(candidates));
  Method method = Choose(candidates, backtest, origins, steps);
  if (method.ensemble.leading_form().season < 2) return;
  // The seasons were found in these very rows, so they must win clearly. A random walk often seems
  // to come round two or three times.
  const auto error_of = [&](const Ensemble& ensemble) {
    return MeanError(backtest.ErrorsOf(ensemble, origins, steps), steps);
  };
  const bool is_doubtful =
      rows < 4 * seasons.front() && std::ranges::count(kCalendarSeasons, seasons.front()) == 0;
  const double margin = is_doubtful ? 0.4 : 0.95;
  if (error_of(method.ensemble) > margin * error_of(plain_.ensemble)) return;
  share_with_locations(method);
  seasons_ = seasons;
  if (method.ensemble.history() < seasons.back()) seasons_.pop_back();
  seasonal_ = std::move(method);
}

}  // namespace sdm
