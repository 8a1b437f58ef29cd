#pragma once

#include <optional>
#include <vector>

#include "core/continuous/forecast/ensemble.h"
#include "core/continuous/forecast/error_profile.h"

namespace sdm {

// What a memory's locations forecast for a column before they had learned the rows.
struct LocationTrial {
  size_t recording;
  size_t origin;  // The rows of the recording that came before.
  Series forecast;
};

// One way to forecast a column: the locations have their share, and the ensemble has the rest.
struct Method {
  Share locations{1, 1};
  Ensemble ensemble;
  ErrorProfile errors;
};

// Chooses how to forecast one column, by trying candidates several steps ahead on its own past.
//
// The candidates are autoregressions, also on the logarithms of a positive column, the last value,
// the last season and constant velocity. Each forecasts from up to 128 past rows, for 16 steps or
// for two short seasons up to 128. The best two share the first step, and the best four the later
// ones. They are tried on rows that they were fitted to, with a penalty for their size. The
// locations get a share where their own trials come near that ensemble's, and all of it where they
// clearly win.
class ColumnForecaster {
 public:
  struct Limits {
    size_t least_cue;    // The rows that every cue has.
    size_t max_history;  // 0 leaves the forecast to the locations.
  };

  ColumnForecaster() = default;
  // The recordings may have gaps and wild values.
  ColumnForecaster(std::vector<Series> recordings, std::span<const LocationTrial> trials,
                   Limits limits);

  // The best method that a cue of so many rows allows.
  const Method& MethodFor(size_t cue_rows) const {
    return seasonal_ && cue_rows >= seasonal_->ensemble.least_rows() ? *seasonal_ : plain_;
  }
  const Method& best() const { return seasonal_ ? *seasonal_ : plain_; }
  // Those that the best method uses.
  const std::vector<size_t>& seasons() const { return seasons_; }
  size_t shortest_season() const { return seasons_.empty() ? 0 : seasons_.front(); }
  // The mean size of the change from row to row.
  double mean_step() const { return mean_step_; }
  // From 0 to 1: how little the errors of the trials say about those to come.
  double doubt() const { return doubt_; }
  // Whether the column mostly moves one way, as the place of a walker does.
  bool has_trend() const { return has_trend_; }

 private:
  std::vector<size_t> seasons_;
  Method plain_;
  std::optional<Method> seasonal_;
  double mean_step_ = 0;
  double doubt_ = 1;
  bool has_trend_ = false;
};

}  // namespace sdm
