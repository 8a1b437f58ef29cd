#include "core/continuous/forecast/error_profile.h"

#include <algorithm>
#include <cmath>

#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kQuantiles = 20;
constexpr size_t kMaxOctaves = 16;
constexpr double kMaxRatio = 1e9;

}  // namespace

ErrorProfile::ErrorProfile(std::span<const Series> trials) {
  std::vector<double> sums(kMaxOctaves);
  std::vector<double> counts(kMaxOctaves);
  const auto for_each_error = [&](auto use) {
    for (const Series& errors : trials) {
      for (size_t step = 1; step <= errors.size(); ++step) {
        if (!std::isnan(errors[step - 1])) use(step, errors[step - 1]);
      }
    }
  };
  for_each_error([&](size_t step, double error) {
    const size_t octave = std::lround(std::log2(step));
    sums[octave] += error;
    ++counts[octave];
  });
  for (size_t octave = 0; counts[octave] > 0; ++octave) {
    means_.push_back(std::max(Bounded(sums[octave] / counts[octave]), empty() ? 0 : means_.back()));
  }
  if (empty()) return;
  std::vector<double> ratios;
  for_each_error([&](size_t step, double error) {
    ratios.push_back(Mean(step) > 0 ? std::min(error / Mean(step), kMaxRatio) : 0);
  });
  std::ranges::sort(ratios);
  quantiles_.push_back(0);
  for (size_t i = 1; i < kQuantiles; ++i)
    quantiles_.push_back(ratios[i * ratios.size() / kQuantiles]);
}

ErrorProfile ErrorProfile::OfRandomWalk(double step) {
  ErrorProfile profile;
  profile.means_ = {Bounded(step)};
  for (size_t i = 0; i < kQuantiles; ++i) {
    // The logistic curve stands in for the normal one.
    profile.quantiles_.push_back(0.72 * std::log(1.0 * (kQuantiles + i) / (kQuantiles - i)));
  }
  return profile;
}

void ErrorProfile::Scale(double factor) {
  for (double& mean : means_) mean = Bounded(mean * factor);
}

void ErrorProfile::WidenTowards(const ErrorProfile& prior, double weight) {
  constexpr size_t kLeastOctaves = 4;
  if (empty()) {
    *this = prior;
  } else if (weight > 0) {
    std::vector<double> means(std::max(means_.size(), kLeastOctaves));
    for (size_t octave = 0; octave < means.size(); ++octave) {
      const double own = Mean(1 << octave);
      means[octave] = Bounded(std::lerp(own, std::max(own, prior.Mean(1 << octave)), weight));
    }
    means_ = std::move(means);
    for (size_t i = 0; i < kQuantiles; ++i) {
      quantiles_[i] = std::lerp(quantiles_[i], prior.quantiles_[i], static_cast<float>(weight));
    }
  }
}

// Past the last trial step, errors go on growing as they last did.
double ErrorProfile::Mean(uint64_t step) const {
  const double octave = std::log2(step);
  const size_t last = means_.size() - 1;
  if (const auto below = static_cast<size_t>(octave); below < last) {
    return std::lerp(means_[below], means_[below + 1], octave - below);
  }
  const double growth =
      last >= 2 && means_[last - 2] > 0 ? std::sqrt(means_[last] / means_[last - 2]) : std::sqrt(2);
  return means_[last] * std::pow(std::min(growth, 2.0), octave - last);
}

double ErrorProfile::Bound(uint64_t step, double share) const {
  const double place = share * kQuantiles;
  const auto below = static_cast<size_t>(place);
  if (below + 1 < kQuantiles) {
    return Mean(step) *
           std::lerp(double{quantiles_[below]}, double{quantiles_[below + 1]}, place - below);
  }
  // The tail is taken to halve at the pace of the last two halvings.
  const double pace = (quantiles_.back() - quantiles_[kQuantiles - 4]) / 2;
  return Mean(step) * (quantiles_.back() - pace * std::log2(kQuantiles - place));
}

void ErrorProfile::Save(StateWriter& out) const {
  out.PutVector(means_);
  out.PutArray<float>(quantiles_);
}

void ErrorProfile::Load(StateReader& in) {
  means_.resize(in.GetSize(kMaxOctaves, 0));
  quantiles_.resize(kQuantiles);
  LoadReals(in, means_, 0);
  in.GetArray<float>(quantiles_);
  in.Require(std::ranges::all_of(quantiles_, [](float q) { return q >= 0 && q <= kMaxRatio; }),
             "a quantile is out of range");
  in.Require(!empty(), "the errors are missing");
}

}  // namespace sdm
