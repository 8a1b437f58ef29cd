#include "core/table/learning/blend.h"

#include <algorithm>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

// After so many rows without a key, labels no longer count as coming by key.
constexpr uint64_t kRowsToForgetKeys = 1024;
// Fewer say too little of the steady mixer's errors.
constexpr uint64_t kLeastHeldOutRows = 32;
constexpr uint64_t kHeldOutRowsToRelyOn = 192;
// An ordered stream tries the same few held-out rows again and again. Until it has tried this many,
// they would mislead the steady mixer.
constexpr uint64_t kLeastOrderedHeldOutRows = 48;

void Follow(double& mean, double value, double rate) { mean += (value - mean) * rate; }

// How to weigh the votes before there is anything to go by.
Votes FirstMix(bool is_number, RuleKind rule, bool is_timely) {
  Votes mix = {};
  if (rule == RuleKind::kRogers) {
    mix[0] = 1.5;
    mix[kBaselineVote] = 0.5;
  } else if (is_timely) {
    mix = {0.07, 0.14, 0.14, 0.1, 0.07, 0.04, 0, 0.14};
    mix[kTreesVote] = 0.18;
    mix[kNearestVote] = 0.12;
  } else if (is_number) {
    // In a small table only the nearest rows know the last rows as well as the first.
    mix = {0.035, 0.035, 0.015, 0, 0, 0, 0, 0.015};
    mix[kTreesVote] = 0.3;
    mix[kNearestVote] = 0.6;
  } else {
    mix = {0.1, 0.1, 0.05, 0, 0, 0, 0, 0.05};
    mix[kTreesVote] = 0.45;
    mix[kNearestVote] = 0.25;
  }
  mix[kWordsVote] = 1;
  return mix;
}

Votes Baseline() {
  Votes mix = {};
  mix[kBaselineVote] = 1;
  return mix;
}

}  // namespace

Blend::Blend(bool is_number, RuleKind rule)
    : is_number_(is_number),
      timely_{Mixer(FirstMix(is_number, rule, true))},
      steady_{Mixer(FirstMix(is_number, rule, false))} {
  for (size_t pace = 0; pace < kPaces; ++pace) {
    if (IsForgetful(pace)) steady_.mixer.Silence(pace);
  }
}

void Blend::MixWith(const Mixer& mixer, std::span<const Votes> votes,
                    std::span<double> values) const {
  if (is_number_) {
    values[0] = mixer.MixNumber(votes[0]);
  } else if (!votes.empty()) {
    mixer.MixClasses(votes, values);
  }
}

std::optional<double> Blend::MarginAt(float spread) const {
  constexpr uint64_t kLeastErrors = 64;
  const Side& side = serves_timely() ? timely_ : steady_;
  if (side.scaled_errors.added() < kLeastErrors) return std::nullopt;
  return side.scaled_errors.value() * side.Scale(spread);
}

void Blend::StartErrors(std::span<const double> labels) {
  timely_.errors = ErrorMargin();
  for (const double label : labels) timely_.errors.Add(label);
  steady_.errors = timely_.errors;
}

double Blend::Loss(std::span<const double> values, double label) const {
  if (is_number_) return std::abs(label - values[0]);
  const auto index = static_cast<size_t>(label);
  return index < values.size() ? std::pow(1 - values[index], 2) : 1;
}

double Blend::Measure(Side& side, const Forecast& forecast, double label) {
  values_.resize(forecast.votes.size());
  MixWith(side.mixer, forecast.votes, values_);
  if (is_number_) {
    const double scaled = (label - values_[0]) / side.Scale(forecast.spread);
    if (std::isfinite(scaled)) side.scaled_errors.Add(scaled);
    side.errors.Add(label - values_[0]);
  }
  return Loss(values_, label);
}

double Blend::Fit(Side& side, const Forecast& forecast, double label) {
  const double usual_error = side.errors.outlier_error() / 4;
  const double loss = Measure(side, forecast, label);
  if (is_number_) {
    side.mixer.LearnNumber(forecast.votes[0], label - values_[0], usual_error);
  } else if (label < forecast.votes.size()) {
    side.mixer.LearnClass(forecast.votes, values_, static_cast<size_t>(label));
  }
  return loss;
}

void Blend::Learn(const Forecast& forecast, double label, double recency) {
  const std::span<const Votes> votes = forecast.votes;
  // These votes had no delay, and would mislead a mixer for labels that have one.
  if (rows_until_unkeyed_ > 0 && --rows_until_unkeyed_ > 0) return;
  const double timely_loss = Fit(timely_, forecast, label);
  if (is_delay_given_) {
    is_drifting_ = false;
    return;
  }
  WatchForDrift(votes, label, timely_loss, recency);
  // Held-out rows come slowly, and in a shuffled stream any row does as well.
  if (held_out_rows_ < kHeldOutRowsToRelyOn && !is_ordered() && !is_drifting_) {
    Fit(steady_, forecast, label);
  } else if (is_number_ && held_out_rows_ < kLeastHeldOutRows) {
    MixWith(steady_.mixer, votes, values_);
    steady_.errors.Add(Loss(values_, label));
  }
}

void Blend::LearnKeyed(const Forecast& forecast, double label) {
  if (!knows_delay()) {
    timely_ = steady_;
    timely_.mixer.Restart();
  }
  is_drifting_ = false;
  rows_until_unkeyed_ = kRowsToForgetKeys;
  Fit(timely_, forecast, label);
}

void Blend::LearnHeldOut(const Forecast& forecast, double label) {
  const bool misleads = is_ordered() && held_out_rows_ < kLeastOrderedHeldOutRows;
  const double loss = misleads ? Measure(steady_, forecast, label) : Fit(steady_, forecast, label);
  const double reach = is_number_ ? steady_.errors.outlier_error() : 1;
  Follow(held_out_loss_, std::min(loss, reach), 1.0 / std::min<uint64_t>(++held_out_rows_, 128));
}

bool Blend::is_ordered() const { return LabelsComeInRuns() || IsByLabel() || IsByColumn(); }

// The last labels tell the next better than all labels do. So they do after a step.
bool Blend::LabelsComeInRuns() const { return last_labels_loss_ < 0.7 * baseline_loss_; }

// The last labels alone tell the next.
bool Blend::IsByLabel() const {
  return is_number_ ? last_labels_loss_ < 1.5 * timely_loss_ : LabelsComeInRuns();
}

// A row's nearest rows are the latest.
bool Blend::IsByColumn() const { return recency_ > 0.6; }

// Drift shows as a steady mixer that does worse on new rows than on held-out ones, and worse than
// the timely one. So does a sorted file, which must be told apart.
void Blend::WatchForDrift(std::span<const Votes> votes, double label, double timely_loss,
                          double recency) {
  constexpr double kLossRate = 1.0 / 64;
  constexpr double kLabelRate = 1.0 / 6;
  MixWith(steady_.mixer, votes, values_);
  const double steady_loss = Loss(values_, label);
  last_labels_.resize(votes.size());
  const double last_labels_loss = Loss(last_labels_, label);
  // A run of wild labels must not be remembered for long after it has ended.
  const double reach = is_number_ ? 8 * steady_.errors.outlier_error() : 1;
  Follow(timely_loss_, std::min(timely_loss, reach), kLossRate);
  Follow(steady_loss_, std::min(steady_loss, reach), kLossRate);
  Follow(last_labels_loss_, std::min(last_labels_loss, reach), kLossRate);
  Follow(recency_, recency, kLossRate);
  for (size_t i = 0; i < last_labels_.size(); ++i) {
    Follow(last_labels_[i], is_number_ ? label : i == label, kLabelRate);
  }
  MixWith(Mixer(Baseline()), votes, values_);
  Follow(baseline_loss_, std::min(Loss(values_, label), reach), kLossRate);

  if (is_drifting_) {
    is_drifting_ = timely_loss_ < 0.8 * steady_loss_ && !IsByLabel();
  } else {
    is_drifting_ = timely_loss_ < 0.6 * steady_loss_ && held_out_rows_ >= kLeastHeldOutRows &&
                   steady_loss_ > 1.5 * held_out_loss_ + (is_number_ ? 0 : 0.05) && !IsByLabel() &&
                   !IsByColumn();
  }
}

void Blend::Save(StateWriter& out) const {
  for (const Side* side : {&timely_, &steady_}) {
    side->mixer.Save(out);
    side->errors.Save(out);
    side->scaled_errors.Save(out);
  }
  out.Put<uint64_t>(held_out_rows_);
  out.Put<uint64_t>(rows_until_unkeyed_);
  out.PutVector<double>(last_labels_);
  for (const double mean :
       {timely_loss_, steady_loss_, last_labels_loss_, baseline_loss_, held_out_loss_, recency_}) {
    out.Put<double>(mean);
  }
  out.Put<uint8_t>(is_drifting_);
}

void Blend::Load(StateReader& in, size_t outputs) {
  for (Side* side : {&timely_, &steady_}) {
    side->mixer.Load(in, kStateVersion);
    side->errors.Load(in, kStateVersion);
    side->scaled_errors.Load(in, kStateVersion);
  }
  held_out_rows_ = GetCount(in);
  rows_until_unkeyed_ = GetCount(in);
  last_labels_.resize(in.GetSize(outputs, 0));
  GetFinite<double>(in, last_labels_);
  for (double* mean : {&timely_loss_, &steady_loss_, &last_labels_loss_, &baseline_loss_,
                       &held_out_loss_, &recency_}) {
    *mean = GetFinite<double>(in);
  }
  is_drifting_ = in.Get<uint8_t>() != 0;
}

void Blend::Adopt(const Mixer& mixer, const ErrorMargin& errors) {
  timely_ = steady_ = {mixer, errors};
  steady_.mixer.Restart();
}

}  // namespace sdm::table
