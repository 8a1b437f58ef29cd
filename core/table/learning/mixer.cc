#include "core/table/learning/mixer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr double kFirstVariance = 0.04;
constexpr double kClassDrift = 3e-6;
constexpr double kNumberDrift = 1e-5;
// Keeps one confident miss from throwing the mix far off.
constexpr double kMissCurvature = 0.2;

}  // namespace

Mixer::Mixer(const Votes& first_mix) {
  std::ranges::copy(first_mix, mix_.begin());
  Restart();
}

void Mixer::Restart() {
  covariance_ = {};
  for (size_t i = 0; i < kVotes; ++i) covariance_[i][i] = kFirstVariance;
}

void Mixer::Silence(size_t voter) {
  mix_[voter] = 0;
  covariance_[voter][voter] = 0;
}

double Mixer::MixNumber(const Votes& votes) const {
  double sum = 0;
  for (size_t i = 0; i < kVotes; ++i) sum += mix_[i] * votes[i];
  // Only a forged state can overflow, but nothing after this should have to expect it.
  return std::isfinite(sum) ? sum : 0;
}

void Mixer::MixClasses(std::span<const Votes> votes, std::span<double> probabilities) const {
  for (size_t i = 0; i < votes.size(); ++i) probabilities[i] = MixNumber(votes[i]);
  const double top = std::ranges::max(probabilities);
  double total = 0;
  for (double& probability : probabilities) total += probability = std::exp(probability - top);
  for (double& probability : probabilities) probability /= total;
}

void Mixer::LearnNumber(const Votes& votes, double error, double usual_error) {
  // An error below the votes' own rounding would ruin the covariance.
  constexpr double kPrecision = 1e-5;
  for (const float vote : votes) usual_error = std::max(usual_error, kPrecision * std::abs(vote));
  // So would a wild label, or the first to vary after a long calm.
  constexpr double kMostUsualErrors = 4;
  usual_error = std::max(usual_error, std::abs(error) / kMostUsualErrors);
  if (!(usual_error > std::numeric_limits<float>::min())) return;
  Vector direction;
  for (size_t i = 0; i < kVotes; ++i) direction[i] = votes[i] / usual_error;
  // Huber's loss: squared up to the usual error, and absolute beyond it.
  const double weight = 1 / std::max(1.0, std::abs(error) / usual_error);
  Step(direction, weight * error / usual_error, weight);
  Loosen(kNumberDrift);
}

void Mixer::LearnClass(std::span<const Votes> votes, std::span<const double> probabilities,
                       size_t label) {
  Vector expected = {};
  for (size_t output = 0; output < votes.size(); ++output) {
    for (size_t i = 0; i < kVotes; ++i) expected[i] += probabilities[output] * votes[output][i];
  }
  const auto surplus = [&](size_t output) {
    Vector direction;
    for (size_t i = 0; i < kVotes; ++i) direction[i] = votes[output][i] - expected[i];
    return direction;
  };
  // The log-loss curves along every class's surplus, and slopes along the label's alone.
  constexpr double kNegligible = 1e-4;
  for (size_t output = 0; output < votes.size(); ++output) {
    if (output != label && probabilities[output] > kNegligible) {
      Step(surplus(output), 0, probabilities[output]);
    }
  }
  Step(surplus(label), 1, std::max(probabilities[label], kMissCurvature));
  Loosen(kClassDrift);
}

void Mixer::Step(const Vector& direction, double slope, double curvature) {
  Vector gain = {};
  double variance = 0;
  for (size_t j = 0; j < kVotes; ++j) {  // The covariance is symmetric.
    for (size_t i = 0; i < kVotes; ++i) gain[i] += covariance_[j][i] * direction[j];
  }
  for (size_t i = 0; i < kVotes; ++i) variance += gain[i] * direction[i];
  if (!(variance > 0)) return;
  const double damping = 1 / (1 + curvature * variance);
  for (size_t i = 0; i < kVotes; ++i) {
    mix_[i] += gain[i] * slope * damping;
    for (size_t j = 0; j < kVotes; ++j) {
      covariance_[i][j] -= gain[i] * gain[j] * (curvature * damping);
    }
  }
}

void Mixer::Loosen(double drift) {
  for (size_t i = 0; i < kVotes; ++i) {
    if (covariance_[i][i] > 0 && covariance_[i][i] < kFirstVariance) covariance_[i][i] += drift;
  }
}

void Mixer::Save(StateWriter& out) const {
  out.PutArray<double>(mix_);
  for (const Vector& row : covariance_) out.PutArray<double>(row);
}

void Mixer::Load(StateReader& in, uint32_t version) {
  // The voters that version 1 lacked begin with no say.
  const size_t votes = version == 1 ? kTreesVote : kVotes;
  mix_ = {};
  GetFinite<double>(in, std::span(mix_).first(votes));
  for (size_t i = 0; i < votes; ++i) GetFinite<double>(in, std::span(covariance_[i]).first(votes));
}

}  // namespace sdm::table
