#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/continuous/forecast/series.h"

namespace sdm {

// Forecasts a column as a baseline and a departure from it. The baseline is the mean of the values
// whole seasons before, and the departure is a linear function of earlier departures.
class Autoregression {
 public:
  static constexpr size_t kMaxCycles = 12;

  struct Form {
    // 0 makes the baseline a constant, to learn levels. 1 makes it the last rows, to learn changes.
    size_t season = 0;
    size_t cycles = 1;
    size_t smoothing = 0;      // The baseline takes in rows up to this far on either side.
    std::vector<size_t> lags;  // Rising.
    bool has_drift = false;
    bool is_logarithmic = false;
  };

  // A series as the regression sees it.
  struct Track {
    Series values;
    Series departures;

    void Rewind(size_t rows) {
      values.resize(rows);
      departures.resize(rows);
    }
  };

  // The recordings have no gaps, and are positive if the form is logarithmic.
  static Autoregression Fit(Form form, std::span<const Series> recordings);
  // Goes on at the mean speed of the last `steps`.
  static Autoregression ConstantVelocity(size_t steps);

  // Carries the fit over to a series that lies around `level`, with steps `factor` times as large.
  void Rescale(double factor, double level);

  // `series` has no gaps, and at least one row.
  Track TrackOf(std::span<const double> series) const;
  // Forecasts the row after the track, and adds it.
  double Next(Track& track) const;

  const Form& form() const { return form_; }
  // The rows that a forecast depends on.
  size_t history() const;
  // The factor by which errors on the fitted rows understate those on new ones.
  double optimism() const { return optimism_; }

  // With as much of `track` as later rows depend on.
  void Save(const Track& track, StateWriter& out) const;
  static Autoregression Load(StateReader& in, size_t max_history, Track& track);

 private:
  double Baseline(const Series& values) const;
  void Append(double value, double baseline, Track& track) const;
  double Input(const Series& departures, size_t row, size_t lag) const;
  void Regress(std::span<const Track> tracks);

  Form form_;
  double level_ = 0;            // The constant baseline.
  double least_ = 0;            // Logarithms are taken of no less than this.
  double limit_ = 0;            // Departures beyond it are unlike those that were fitted.
  std::vector<double> slopes_;  // One for each lag, and then the drift.
  double optimism_ = 1;
};

}  // namespace sdm
