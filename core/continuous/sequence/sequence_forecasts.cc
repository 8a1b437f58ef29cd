// The calls of SequenceMemory that forecast. sequence_memory.cc has those that learn.

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/continuous/paper_model.h"
#include "core/continuous/sequence/sequence_memory.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kLongCue = 32;
constexpr size_t kManyColumns = 8;

// Whether a history is much farther from the locations than those of the trials were.
bool IsUnusuallyFar(const Choices& choices, double distance) {
  return distance > 3 * choices.most_distance;
}

// Whether it is from another take of a movement, of which the trials say nothing. There the columns
// together tell how far the movement has come, which no column's own past does.
bool IsSimilarRecording(const Choices& choices, double distance) {
  constexpr double kUnrelated = 2;  // In standard deviations.
  return choices.columns.size() >= kManyColumns && distance > 1.5 * choices.most_distance &&
         distance < kUnrelated;
}

// What the trials gave the locations, corrected for a history at an unusual distance from them.
Share LocationShare(const Choices& choices, size_t column, size_t cue_rows, double distance) {
  const Method& method = choices.columns[column].MethodFor(cue_rows);
  // A few values may match by chance, where a whole season knows better.
  const bool is_distinctive =
      method.ensemble.least_rows() <= 1 || choices.columns.size() >= kManyColumns;
  const bool is_known = is_distinctive && distance <= choices.least_distance / 2;
  if (method.ensemble.empty() || is_known) return {1, 1};
  if (IsSimilarRecording(choices, distance))
    return {0, choices.columns[column].has_trend() ? 0 : 0.5};
  const bool is_shared = std::max(method.locations.first, method.locations.later) < 1;
  return is_shared && IsUnusuallyFar(choices, distance) ? Share{} : method.locations;
}

// Whether a cue says as much about its series as the memory's rows do.
bool CueSuffices(const Choices& choices, size_t cue_rows, size_t max_cue_rows, double distance) {
  return (choices.recordings > 1 || IsUnusuallyFar(choices, distance)) && cue_rows >= kLongCue &&
         2 * cue_rows >= std::min(choices.longest_recording, max_cue_rows);
}

// Whether the locations have clearly done better on the memory's rows than regressions do on a cue,
// each for the size of its steps.
bool LocationsBeatCue(const ColumnForecaster& of_memory, const ColumnForecaster& of_cue) {
  const auto error = [](const ColumnForecaster& forecaster) {
    return forecaster.best().errors.Mean(8) / forecaster.mean_step();
  };
  return of_memory.best().locations.later == 1 && !of_memory.best().errors.empty() &&
         !of_cue.best().errors.empty() && 2 * error(of_memory) < error(of_cue);
}

double Mix(double of_ensemble, double of_locations, double share) {
  return share == 1 ? of_locations : of_ensemble + share * (of_locations - of_ensemble);
}

}  // namespace

LocationRun SequenceMemory::RunFrom(std::span<const double> history) const {
  LocationRun run{.history = {history.begin(), history.end()}, .bounds = ranges_};
  run.bounds.Include(history);
  run.bounds.Triple();
  for (size_t column = 0; column < width(); ++column) {
    if (!HasBeenNegative(column) && periods_[column] == 0 &&
        std::ranges::min(ColumnOf(history, width(), column)) >= 0) {
      run.bounds.StopAtZero(column);
    }
  }
  return run;
}

bool SequenceMemory::HasBeenNegative(size_t column) const {
  return ranges_.low(column) < 0 && !memory_.IsUsuallyNonnegative(column);
}

double SequenceMemory::Step(LocationRun& run, std::span<double> row) const {
  double distance = 0;
  if (memory_.paper_ != nullptr) {
    std::vector<double> scaled = run.history;
    ranges_.ToUnitRange(scaled);
    distance = memory_.paper_->Read(scaled, row);
    ranges_.FromUnitRange(row);
  } else if (run.started) {
    distance = memory_.model_->ReadInRollout(run.history, row);
  } else {
    distance = memory_.model_->Read(run.history, row);
  }
  run.started = true;
  run.bounds.Clamp(row);
  run.Advance(row);
  return distance;
}

std::vector<double> SequenceMemory::LastWindow(std::span<const Series> cue) const {
  const Choices& choices = recent_.choices();
  const size_t count = std::min(cue[0].size(), 2 * history());
  const size_t first = cue[0].size() - count;
  std::vector<double> rows(count * width());
  for (size_t column = 0; column < width(); ++column) {
    Series bridged = cue[column];
    Bridge(bridged, choices.columns[column].shortest_season());
    for (size_t row = 0; row < count; ++row) rows[row * width() + column] = bridged[first + row];
  }
  // Locations that forecast a column best also fill its gaps best.
  std::vector<double> guess(width());
  for (size_t row = history(); row < count; ++row) {
    bool has_guess = false;
    for (size_t column = 0; column < width(); ++column) {
      if (!IsMissing(cue[column][first + row])) continue;
      if (choices.columns[column].best().locations.first < 0.5) continue;
      if (!std::exchange(has_guess, true)) {
        LocationRun run = RunFrom(std::span(rows).first(row * width()).last(history() * width()));
        Step(run, guess);
      }
      rows[row * width() + column] = guess[column];
    }
  }
  rows.erase(rows.begin(), rows.end() - history() * width());
  return rows;
}

absl::StatusOr<Rollout> SequenceMemory::Start(std::span<const double> cue) const {
  SDM_ASSIGN_OR_RETURN(size_t count, CountRealRows("cue", cue, width(), Missing::kAllowed));
  if (count < history()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "cue has %d rows; this memory needs the last %d to go on from", count, history()));
  }
  SDM_RETURN_IF_ERROR(memory_.CheckNotEmpty());
  count = std::min(count, cue_rows());
  cue = cue.last(count * width());
  const Choices& choices = recent_.choices();

  std::vector<Series> columns(width());
  for (size_t column = 0; column < width(); ++column) {
    Series& series = columns[column] = ColumnOf(cue, width(), column);
    if (std::ranges::all_of(series, IsMissing)) {
      return absl::InvalidArgumentError(
          absl::StrFormat("the last %d rows have no value of \"%s\" to go on from", count,
                          absl::Utf8SafeCEscape(columns_[column])));
    }
    Unwrap(series, Centre(column), periods_[column]);
    if (memory_.paper_ == nullptr) RemoveSpikes(series);
  }
  std::vector<double> window = LastWindow(columns);
  Rollout rollout{RunFrom(window), {}};
  LocationRun probe = rollout.locations;
  const double distance = Step(probe, std::span(window).first(width()));
  // The locations replay a recording that they hold, or that the cue is too short to go on with.
  const bool is_replay = (distance == 0 || count < kLongCue) &&
                         recent_.HasRowAfter(cue.last(std::min(count, kLongCue) * width()));
  const bool cue_suffices = chooses_history() && CueSuffices(choices, count, cue_rows(), distance);
  rollout.columns.resize(width());
  memory_.pool_->ParallelFor(width(), [&](size_t column) {
    rollout.columns[column] = MethodFor(column, std::move(columns[column]), distance, cue_suffices);
    if (is_replay) rollout.columns[column].locations = {1, 1};
  });
  return rollout;
}

Method SequenceMemory::MethodFor(size_t column, Series cue, double distance,
                                 bool cue_suffices) const {
  const Choices& choices = recent_.choices();
  const ColumnForecaster* forecaster = &choices.columns[column];
  Method method = forecaster->MethodFor(cue.size());
  method.locations = LocationShare(choices, column, cue.size(), distance);
  ColumnForecaster own;
  if (cue_suffices) own = ColumnForecaster({cue}, {}, recent_.limits());
  if (cue_suffices && !LocationsBeatCue(*forecaster, own)) {
    forecaster = &own;
    const Share shared = std::exchange(method, own.best()).locations;
    if (IsSimilarRecording(choices, distance)) method.locations = shared;
  }
  RemoveLevelShifts(cue);
  RemoveLevelShifts(cue, forecaster->shortest_season());
  const double step = MeanStep(cue);
  Bridge(cue, forecaster->shortest_season());
  // A series among several may have a scale of its own. A few rows show only a gross difference.
  const double usual = forecaster->mean_step();
  const double factor = usual > 0 ? Bounded(step / usual) : 0;
  const bool is_gross = factor < 1.0 / 30 || factor > 30;
  if (factor > 0 && (is_gross || (choices.recordings > 1 && cue.size() >= kRowsToJudge))) {
    method.errors.Scale(factor);
    method.ensemble.Rescale(factor, Quantile(cue, 0.5));
    // To the locations all small series look alike. One column at rest among many is no such case.
    if (is_gross && distance > 0 && !method.ensemble.empty() && width() < kManyColumns)
      method.locations = {};
  }
  const double guess = step > 0 ? step : ranges_.UnitsOf(column).radius / 4;
  method.errors.WidenTowards(ErrorProfile::OfRandomWalk(guess), forecaster->doubt());
  // The steps of a series that grows by a share of itself grow too, and its errors with them.
  if (forecaster->has_trend() && cue.size() >= kRowsToJudge && step > 0) {
    const double recent = MeanStep(std::span(cue).last(std::max(kRowsToJudge / 2, cue.size() / 8)));
    method.errors.Scale(std::max(1.0, recent / step));
  }
  method.ensemble.SetSeries(cue);
  return method;
}

absl::StatusOr<Rollout> SequenceMemory::StartFromRecording(const std::string& name) const {
  SDM_RETURN_IF_ERROR(CheckRecordingName(name));
  const Recording* recording = open_.Find(name);
  if (recording != nullptr && recording->rows >= history()) return Start(recording->tail);
  return absl::FailedPreconditionError(absl::StrFormat(
      "recording \"%s\" has %d rows open; this memory needs %d to go on from",
      absl::Utf8SafeCEscape(name), recording != nullptr ? recording->rows : 0, history()));
}

absl::StatusOr<Forecast> SequenceMemory::Continue(Rollout& rollout, size_t steps, double interval,
                                                  const IsCancelled& cancelled) const {
  if (!(interval >= 0 && interval < 100)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("interval is %g; give a percentage above 0 and below 100", interval));
  }
  // An interval makes the answer three times as long.
  const size_t most = std::max<size_t>(1, memory_.max_batch_rows() / (interval > 0 ? 3 : 1));
  if (steps < 1 || steps > most) {
    return absl::InvalidArgumentError(
        absl::StrFormat("steps is %d; this memory takes from 1 to %d in one call", steps, most));
  }
  SDM_RETURN_IF_ERROR(memory_.CheckNotEmpty());
  const bool uses_locations = std::ranges::any_of(
      rollout.columns, [](const Method& method) { return method.locations.any(); });
  LocationRun& run = rollout.locations;
  Forecast forecast{.rows = std::vector<double>(steps * width()),
                    .distances = std::vector<double>(steps)};
  if (interval > 0) forecast.lows = forecast.highs = forecast.rows;
  for (size_t i = 0; i < steps; ++i) {
    if (i % 16 == 0 && cancelled()) return absl::CancelledError("the prediction was cancelled");
    const uint64_t step = ++rollout.steps;
    const std::span<double> row = RowOf<double>(forecast.rows, width(), i);
    // Locations without a share still say how far the forecast is from what they have learned.
    if (!uses_locations) run.started = false;
    forecast.distances[i] = Step(run, row);
    for (size_t column = 0; column < width(); ++column) {
      Method& method = rollout.columns[column];
      if (method.ensemble.empty()) continue;
      row[column] = Mix(method.ensemble.Next(step), row[column], method.locations.At(step));
    }
    run.bounds.Clamp(row);
    if (!uses_locations) std::ranges::copy(row, run.history.end() - width());
    for (size_t column = 0; column < width(); ++column) {
      const double period = periods_[column];
      row[column] = NearestTurn(row[column], is_signed_[column] != 0 ? 0 : period / 2, period);
      if (interval == 0) continue;
      double margin = rollout.columns[column].errors.Bound(step, interval / 100);
      if (period > 0) margin = std::min(margin, period / 2);
      const double floor = period == 0 && run.bounds.low(column) >= 0 ? 0 : -kMaxMagnitude;
      forecast.lows[i * width() + column] = std::max(row[column] - margin, floor);
      forecast.highs[i * width() + column] = Bounded(row[column] + margin);
    }
  }
  return forecast;
}

absl::StatusOr<std::vector<double>> SequenceMemory::PredictAlong(
    std::span<const double> rows, size_t first_origin, size_t steps,
    const IsCancelled& cancelled) const {
  SDM_RETURN_IF_ERROR(memory_.CheckNotEmpty());
  const size_t count =
      std::max(rows.size() / width() + 1, first_origin + steps) - first_origin - steps;
  const auto run_from = [&](size_t i) {
    return RunFrom(rows.first((first_origin + i) * width()).last(history() * width()));
  };
  std::vector<double> predictions(count * width());
  std::vector<double> distances(count);
  SDM_RETURN_IF_ERROR(memory_.ForEachRun(count, cancelled, [&](size_t first, size_t length) {
    for (size_t i = first; i < first + length; ++i) {
      LocationRun run = run_from(i);
      const std::span<double> row = RowOf<double>(predictions, width(), i);
      distances[i] = Step(run, row);
      for (size_t step = 1; step < steps; ++step) Step(run, row);
    }
  }));
  if (!chooses_history()) return predictions;

  const Choices& choices = recent_.choices();
  memory_.pool_->ParallelFor(width(), [&](size_t column) {
    const Series series = ColumnOf(rows, width(), column);
    const Method* method = nullptr;
    Ensemble ensemble;
    for (size_t i = count; i-- > 0;) {
      if (const Method* now = &choices.columns[column].MethodFor(first_origin + i); now != method) {
        method = now;
        ensemble = method->ensemble;
        ensemble.SetSeries(series);
      }
      const double share = LocationShare(choices, column, first_origin + i, distances[i]).At(steps);
      if (share == 1) continue;
      ensemble.Rewind(first_origin + i);
      for (size_t step = 1; step < steps; ++step) ensemble.Next(step);
      double& prediction = predictions[i * width() + column];
      prediction = Mix(ensemble.Next(steps), prediction, share);
    }
  });
  for (size_t i = 0; i < count; ++i)
    run_from(i).bounds.Clamp(RowOf<double>(predictions, width(), i));
  return predictions;
}

}  // namespace sdm
