#include "core/continuous/sequence/recent_rows.h"

#include <algorithm>
#include <map>

#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

// The choices are made anew each time that the rows have grown by one part in this many.
constexpr size_t kGrowth = 64;
// A trial costs as much as learning its rows, so after the first rows they are spaced out. Both
// strides are prime, so that few seasons divide into them.
constexpr uint64_t kEarlyRows = 1024;
constexpr uint64_t kEarlyStride = 29;
constexpr uint64_t kStride = 101;
// Trials wait here until the choices are made anew.
constexpr size_t kMaxUnsettledTrials = 8;

}  // namespace

RecentRows::RecentRows(size_t width, ColumnForecaster::Limits limits, ThreadPool& pool)
    : width_(width), limits_(limits), pool_(&pool) {}

size_t RecentRows::MaxRows(size_t width) { return std::min<size_t>(1 << 15, (1 << 17) / width); }

size_t RecentRows::MaxTrials(size_t width) {
  return std::clamp<size_t>(MaxRows(width) / kTrialSteps, 1, 64);
}

size_t RecentRows::Bytes(size_t width, uint64_t rows) {
  constexpr size_t kBytesOfAColumnsChoices = 4096;
  // A vector may hold twice its size, the trials as much again, and choosing takes a few copies.
  const size_t row_bytes = 2 * sizeof(RowPlace) + 6 * width * sizeof(double);
  return (std::min<uint64_t>(rows, MaxRows(width)) + kTrialSteps) * row_bytes +
         width * kBytesOfAColumnsChoices;
}

void RecentRows::Add(RowPlace place, std::span<const double> row) {
  places_.push_back(place);
  values_.insert(values_.end(), row.begin(), row.end());
  ++rows_;
  if (places_.size() <= settled_rows_ + settled_rows_ / kGrowth) return;
  settled_rows_ = std::min(places_.size(), MaxRows(width_));
  places_.erase(places_.begin(), places_.end() - settled_rows_);
  values_.erase(values_.begin(), values_.end() - settled_rows_ * width_);
  settled_trials_ = std::min(trials_.size(), MaxTrials(width_));
  trials_.erase(trials_.begin(), trials_.end() - settled_trials_);
  cache_ = std::make_unique<Cache>();
}

void RecentRows::AddTrial(RowPlace place, double distance, std::vector<double> forecast) {
  trials_.push_back({place, distance, std::move(forecast)});
  next_trial_ = rows_ + (rows_ < kEarlyRows ? kEarlyStride : kStride);
}

bool RecentRows::HasRowAfter(std::span<const double> rows) const {
  const size_t count = rows.size() / width_;
  for (size_t first = 0; first + count < places_.size(); ++first) {
    if (places_[first].recording == places_[first + count].recording &&
        std::ranges::equal(rows, std::span(values_).subspan(first * width_, rows.size()))) {
      return true;
    }
  }
  return false;
}

const Choices& RecentRows::choices() const {
  std::call_once(cache_->once, [this] { cache_->choices = Choose(); });
  return cache_->choices;
}

Choices RecentRows::Choose() const {
  struct Kept {
    uint64_t first_row = 0;
    std::vector<double> values;
    std::vector<const Trial*> trials;  // The latest first.
  };
  std::map<uint64_t, Kept> recordings;
  for (size_t i = 0; i < settled_rows_; ++i) {
    Kept& kept = recordings[places_[i].recording];
    if (kept.values.empty()) kept.first_row = places_[i].row;
    const std::span<const double> row = RowOf<const double>(values_, width_, i);
    kept.values.insert(kept.values.end(), row.begin(), row.end());
  }
  Choices choices{.columns = std::vector<ColumnForecaster>(width_),
                  .recordings = recordings.size()};
  for (const auto& [number, kept] : recordings) {
    choices.longest_recording = std::max(choices.longest_recording, kept.values.size() / width_);
  }
  std::vector<double> distances;
  for (size_t i = settled_trials_; i-- > 0;) {
    const Trial& trial = trials_[i];
    const auto found = recordings.find(trial.place.recording);
    // Rows that had been learned before are no test.
    if (trial.distance == 0 || found == recordings.end()) continue;
    distances.push_back(trial.distance);
    Kept& kept = found->second;
    const uint64_t before = kept.trials.empty() ? kept.first_row + kept.values.size() / width_
                                                : kept.trials.back()->place.row;
    if (trial.place.row > kept.first_row && trial.place.row < before &&
        trial.place.row - kept.first_row < kept.values.size() / width_) {
      kept.trials.push_back(&trial);
    }
  }
  choices.least_distance = Quantile(distances, 0.1);
  choices.most_distance = distances.empty() ? kMaxMagnitude : Quantile(distances, 0.75);

  pool_->ParallelFor(width_, [&](size_t column) {
    std::vector<Series> past;
    std::vector<LocationTrial> trials;
    for (const auto& [number, kept] : recordings) {
      Series series = ColumnOf(kept.values, width_, column);
      if (std::ranges::all_of(series, IsMissing)) continue;
      for (const Trial* trial : kept.trials) {
        trials.push_back({past.size(), trial->place.row - kept.first_row,
                          ColumnOf(trial->forecast, width_, column)});
      }
      past.push_back(std::move(series));
    }
    choices.columns[column] = ColumnForecaster(std::move(past), trials, limits_);
  });
  return choices;
}

void RecentRows::Save(StateWriter& out) const {
  const auto put = [&](RowPlace place) {
    out.Put<uint64_t>(place.recording);
    out.Put<uint64_t>(place.row);
  };
  for (const uint64_t count :
       {rows_, next_trial_, places_.size(), settled_rows_, trials_.size(), settled_trials_}) {
    out.Put<uint64_t>(count);
  }
  std::ranges::for_each(places_, put);
  out.PutArray<double>(values_);
  for (const Trial& trial : trials_) {
    put(trial.place);
    out.Put<double>(trial.distance);
    out.PutArray<double>(trial.forecast);
  }
}

void RecentRows::Load(StateReader& in) {
  const auto get = [&](RowPlace& place) { place = {in.Get<uint64_t>(), in.Get<uint64_t>()}; };
  rows_ = in.Get<uint64_t>();
  next_trial_ = in.Get<uint64_t>();
  places_.resize(in.GetSize(MaxRows(width_) + MaxRows(width_) / kGrowth, 0));
  in.Allow(Bytes());
  settled_rows_ = in.GetSize(places_.size(), 0);
  trials_.resize(in.GetSize(MaxTrials(width_) + kMaxUnsettledTrials, 0));
  settled_trials_ = in.GetSize(trials_.size(), 0);
  std::ranges::for_each(places_, get);
  values_.resize(places_.size() * width_);
  LoadRealsOrMissing(in, values_);
  for (Trial& trial : trials_) {
    get(trial.place);
    LoadReals(in, {&trial.distance, 1}, 0);
    trial.forecast.resize(kTrialSteps * width_);
    LoadReals(in, trial.forecast);
  }
}

}  // namespace sdm
