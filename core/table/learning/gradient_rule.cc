// The rule is a Kalman filter that keeps only each weight's own variance: a weight moves in
// proportion to its variance, which shrinks with each write and grows back by a drift. No one
// variance and drift suit all tables, so each location learns at several paces, side by side.

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/table/learning/rule.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

// Paces 0 to 3 suit a steady table, from noisy to exact, and rehearse old rows. Paces 4 to 6 see
// each row once, and follow ever faster change. Pace 7 is a running mean of pace 2.
constexpr PerPace kFirstVariance = {0.0002, 0.001, 0.005, 0.03, 0.001, 0.01, 0.05, 0};
constexpr PerPace kDriftPerVariance = {0, 0, 0, 1e-4, 1e-4, 1e-3, 1e-2, 0};
constexpr PerPace kRehearses = {1, 1, 1, 1, 0, 0, 0, 0};
constexpr size_t kSteadyPace = 2;  // The one by which boxes are bred and judged.
constexpr size_t kMeanPace = 7;
constexpr float kMeanRate = 1.0 / 32;
constexpr float kMaxVarianceGrowth = 30;
// A number's variances are in units of its noise, which makes the rule free of the label's scale.
constexpr float kNumberVarianceFactor = 0.4;
// A confident miss has almost no curvature, and would take an enormous step without this floor.
constexpr float kMinCurvaturePerSquaredError = 0.2;
// Classes that no pace gives this much probability are not worth a step.
constexpr float kNegligibleError = 1e-4;

class GradientRule final : public Rule {
 public:
  explicit GradientRule(LabelType type) : is_number_(type == LabelType::kNumber) {
    for (size_t pace = 0; pace < kPaces; ++pace) {
      const float variance = kFirstVariance[pace] * (is_number_ ? kNumberVarianceFactor : 1);
      empty_.variance[pace] = variance;
      drift_[pace] = variance * kDriftPerVariance[pace];
      max_variance_[pace] = variance * kMaxVarianceGrowth;
    }
  }

  void Resize(size_t locations, size_t outputs) override {
    weights_.resize(outputs);
    for (std::vector<Weight>& weights : weights_) {
      weights.reserve(AllocatedLocations(locations));
      weights.resize(locations, empty_);
    }
    sums_.resize(outputs);
    errors_.resize(outputs);
  }

  size_t Bytes(size_t locations, size_t outputs) const override {
    return (AllocatedLocations(locations) + 4) * outputs * sizeof(Weight);
  }

  Tally Sum(const Selection& selection, size_t output) const override {
    Tally tally;
    std::ranges::copy(SumWeights(selection.entries, weights_[output].data()).mean, tally.begin());
    return tally;
  }

  PerPace ToVotes(const Tally& tally) const override {
    PerPace votes;
    for (size_t pace = 0; pace < kPaces; ++pace) votes[pace] = static_cast<float>(tally[pace]);
    return votes;
  }

  void Write(const Selection& selection, Target target, Pass pass,
             std::span<float> errors) override {
    for (size_t output = 0; output < weights_.size(); ++output) {
      sums_[output] = SumWeights(selection.entries, weights_[output].data());
    }
    if (is_number_) {
      FindNumberErrors(target);
    } else {
      FindClassErrors(static_cast<size_t>(target.value));
    }
    for (size_t output = 0; output < weights_.size(); ++output) {
      errors[output] = errors_[output][kSteadyPace];
      Step(selection, output, pass);
      if (pass == Pass::kRehearsal) continue;
      for (const Selection::Entry& entry : selection.entries) {
        PerPace& mean = weights_[output][entry.location].mean;
        mean[kMeanPace] += (mean[kSteadyPace] - mean[kMeanPace]) * kMeanRate;
      }
    }
  }

  double Fitness(size_t location, float activation, float share) const override {
    double squares = 0;
    for (const std::vector<Weight>& weights : weights_) {
      const double vote = double{weights[location].mean[kSteadyPace]} * activation;
      squares += vote * vote;
    }
    // A box that nearly every row is in tells nothing, and one that few are in is seldom of use.
    return squares * std::sqrt(std::sqrt(share)) * (1 - share);
  }

  void Clear(size_t location, float mean_part) override {
    for (std::vector<Weight>& weights : weights_) {
      for (size_t pace = 0; pace < kPaces; ++pace) {
        weights[0].mean[pace] += weights[location].mean[pace] * mean_part;
      }
      weights[location] = empty_;
    }
  }

  void Save(StateWriter& out) const override {
    for (const std::vector<Weight>& weights : weights_) {
      for (const Weight& weight : weights) {
        out.PutArray<float>(weight.mean);
        out.PutArray<float>(weight.variance);
      }
    }
  }

  void Load(StateReader& in) override {
    for (std::vector<Weight>& weights : weights_) {
      for (Weight& weight : weights) {
        GetFinite<float>(in, weight.mean);
        GetFinite<float>(in, weight.variance);
      }
    }
  }

 private:
  void FindNumberErrors(Target target) {
    for (size_t pace = 0; pace < kPaces; ++pace) {
      errors_[0][pace] = target.ErrorOf(sums_[0].mean[pace]);
    }
  }

  // Each pace has a softmax of its own.
  void FindClassErrors(size_t label) {
    PerPace top = sums_[0].mean;
    for (const Weight& sum : sums_) {
      for (size_t pace = 0; pace < kPaces; ++pace) top[pace] = std::max(top[pace], sum.mean[pace]);
    }
    PerPace total = {};
    for (size_t output = 0; output < sums_.size(); ++output) {
      for (size_t pace = 0; pace < kPaces; ++pace) {
        // The floor keeps subnormal floats, which are slow, out of the step.
        errors_[output][pace] = std::exp(std::max(sums_[output].mean[pace] - top[pace], -30.0F));
        total[pace] += errors_[output][pace];
      }
    }
    for (size_t output = 0; output < sums_.size(); ++output) {
      const float wanted = output == label ? 1 : 0;
      for (size_t pace = 0; pace < kPaces; ++pace) {
        errors_[output][pace] = wanted - errors_[output][pace] / total[pace];
      }
    }
  }

  void Step(const Selection& selection, size_t output, Pass pass) {
    WeightStep step{.drift = pass == Pass::kFirst ? drift_ : PerPace{},
                    .max_variance = max_variance_};
    bool matters = is_number_ || pass == Pass::kFirst;
    for (size_t pace = 0; pace < kPaces; ++pace) {
      const float takes_part = pass == Pass::kFirst ? 1 : kRehearses[pace];
      const float error = errors_[output][pace];
      const float miss = std::abs(error);
      const float curvature =
          is_number_ ? 1 : std::max(miss * (1 - miss), kMinCurvaturePerSquaredError * miss * miss);
      const float damping = takes_part / (1 + curvature * sums_[output].variance[pace]);
      step.gain[pace] = error * damping;
      step.shrink[pace] = curvature * damping;
      matters |= miss * takes_part > kNegligibleError;
    }
    if (matters) StepWeights(selection.entries, step, weights_[output].data());
  }

  Weight empty_ = {};
  PerPace drift_;
  PerPace max_variance_;
  std::vector<std::vector<Weight>> weights_;  // By output, then by location.
  std::vector<Weight> sums_;                  // Scratch of Write, by output.
  std::vector<PerPace> errors_;               // Likewise.
  bool is_number_;
};

}  // namespace

std::unique_ptr<Rule> MakeGradientRule(LabelType type) {
  return std::make_unique<GradientRule>(type);
}

}  // namespace sdm::table
