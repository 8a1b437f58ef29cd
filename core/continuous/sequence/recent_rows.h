#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/base/thread_pool.h"
#include "core/continuous/forecast/column_forecaster.h"

namespace sdm {

// What a memory's recent rows say about how to forecast.
struct Choices {
  std::vector<ColumnForecaster> columns;
  size_t recordings = 0;
  size_t longest_recording = 0;  // In rows.
  // New histories seldom lay nearer to a location than the first, or farther than the second.
  double least_distance = 0;
  double most_distance = 0;
};

// A row's place: the number of its recording, and how many rows of that came before.
struct RowPlace {
  uint64_t recording = 0;
  uint64_t row = 0;
};

// The last rows that a memory has learned, and the forecasts that its locations made of them
// beforehand. It keeps 32,768 rows, or 131,072 values if that is less. The choices are made anew
// from those at fixed counts of rows, but only once someone asks for them, so learning does not pay
// for choices that nobody uses.
//
// Const calls may run side by side; any other call runs alone.
class RecentRows {
 public:
  static constexpr size_t kTrialSteps = 24;

  // `pool` must outlive it.
  RecentRows(size_t width, ColumnForecaster::Limits limits, ThreadPool& pool);
  // The RAM that it takes once it has been given so many rows.
  static size_t Bytes(size_t width, uint64_t rows);
  size_t Bytes() const { return Bytes(width_, places_.size()); }

  void Add(RowPlace place, std::span<const double> row);
  // Whether the locations are due to forecast from the next row.
  bool wants_trial() const { return rows_ >= next_trial_; }
  // `forecast` has kTrialSteps rows, the first for `place`.
  void AddTrial(RowPlace place, double distance, std::vector<double> forecast);

  // Whether `rows` came one after another, and their recording went on.
  bool HasRowAfter(std::span<const double> rows) const;
  const Choices& choices() const;
  ColumnForecaster::Limits limits() const { return limits_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  struct Trial {
    RowPlace place;
    double distance = 0;
    std::vector<double> forecast;
  };
  struct Cache {
    std::once_flag once;
    Choices choices;  // Written under `once`.
  };

  static size_t MaxRows(size_t width);
  static size_t MaxTrials(size_t width);
  Choices Choose() const;

  size_t width_;
  ColumnForecaster::Limits limits_;
  ThreadPool* pool_;
  uint64_t rows_ = 0;
  uint64_t next_trial_ = 0;
  // In the order of arrival. The choices rest on the first `settled_rows_` and `settled_trials_`.
  std::vector<RowPlace> places_;
  std::vector<double> values_;
  std::deque<Trial> trials_;
  size_t settled_rows_ = 0;
  size_t settled_trials_ = 0;
  std::unique_ptr<Cache> cache_ = std::make_unique<Cache>();
};

}  // namespace sdm
