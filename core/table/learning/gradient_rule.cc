// The rule is a Kalman filter that keeps only each weight's own variance: a weight moves in
// proportion to its variance, which shrinks with each write and grows back by a drift. No one
// variance and drift suit all tables, so each location learns at several paces, side by side.

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "core/table/learning/rule.h"
#include "core/table/types/checks.h"
#include "hwy/aligned_allocator.h"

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

// The weights of a few outputs, laid out as the kernels take them.
class WeightBlock {
 public:
  size_t width() const { return width_; }
  PerPace* cells() { return cells_.get(); }
  const PerPace* cells() const { return cells_.get(); }
  // Each is of the block's first output, and those of the others follow.
  PerPace* means(size_t location) { return cells() + 2 * width_ * location; }
  const PerPace* means(size_t location) const { return cells() + 2 * width_ * location; }
  PerPace* variances(size_t location) { return means(location) + width_; }
  const PerPace* variances(size_t location) const { return means(location) + width_; }

  static size_t WidthFor(size_t outputs) {
    return std::bit_ceil(std::min(outputs, kMostOutputsInBlock));
  }

  void Grow(size_t locations, size_t width, const PerPace& first_variance) {
    if (width > width_ || AllocatedLocations(locations) > AllocatedLocations(locations_)) {
      WeightBlock larger;
      larger.width_ = width;
      larger.cells_ = hwy::AllocateAligned<PerPace>(2 * width * AllocatedLocations(locations));
      for (size_t i = 0; i < locations_; ++i) {
        larger.Clear(i, first_variance);
        std::copy_n(means(i), width_, larger.means(i));
        std::copy_n(variances(i), width_, larger.variances(i));
      }
      width_ = width;
      cells_ = std::move(larger.cells_);
    }
    for (; locations_ < locations; ++locations_) Clear(locations_, first_variance);
  }

  void Clear(size_t location, const PerPace& first_variance) {
    std::fill_n(means(location), width_, PerPace{});
    std::fill_n(variances(location), width_, first_variance);
  }

 private:
  size_t width_ = 0;
  size_t locations_ = 0;
  hwy::AlignedFreeUniquePtr<PerPace[]> cells_;
};

class GradientRule final : public Rule {
 public:
  explicit GradientRule(LabelType type) : is_number_(type == LabelType::kNumber) {
    for (size_t pace = 0; pace < kPaces; ++pace) {
      const float variance = kFirstVariance[pace] * (is_number_ ? kNumberVarianceFactor : 1);
      first_variance_[pace] = variance;
      drift_[pace] = variance * kDriftPerVariance[pace];
      max_variance_[pace] = variance * kMaxVarianceGrowth;
    }
  }

  void Resize(size_t locations, size_t outputs) override {
    locations_ = locations;
    outputs_ = outputs;
    blocks_.resize((outputs + kMostOutputsInBlock - 1) / kMostOutputsInBlock);
    for (size_t i = 0; i < blocks_.size(); ++i) {
      const size_t width = WeightBlock::WidthFor(outputs - i * kMostOutputsInBlock);
      blocks_[i].Grow(locations, width, first_variance_);
    }
    means_.resize(blocks_.size() * kMostOutputsInBlock);
    variances_.resize(means_.size());
    errors_.resize(outputs);
  }

  size_t Bytes(size_t locations, size_t outputs) const override {
    const size_t rest = outputs % kMostOutputsInBlock;
    const size_t padded = outputs - rest + (rest == 0 ? 0 : WeightBlock::WidthFor(rest));
    return (AllocatedLocations(locations) + 4) * padded * 2 * sizeof(PerPace);
  }

  void Sum(const Selection& selection, std::span<Tally> tallies) const override {
    std::array<PerPace, kMostOutputsInBlock> means;
    for (size_t output = 0; output < outputs_; ++output) {
      const size_t lane = output % kMostOutputsInBlock;
      if (const WeightBlock& block = BlockOf(output); lane == 0) {
        SumWeights(selection.entries, block.cells(), block.width(), means.data(), nullptr);
      }
      std::ranges::copy(means[lane], tallies[output].begin());
    }
  }

  PerPace ToVotes(const Tally& tally) const override {
    PerPace votes;
    for (size_t pace = 0; pace < kPaces; ++pace) votes[pace] = static_cast<float>(tally[pace]);
    return votes;
  }

  void Write(const Selection& selection, Target target, Pass pass,
             std::span<float> errors) override {
    for (size_t first = 0; first < outputs_; first += kMostOutputsInBlock) {
      const WeightBlock& block = BlockOf(first);
      SumWeights(selection.entries, block.cells(), block.width(), &means_[first],
                 &variances_[first]);
    }
    if (is_number_) {
      FindNumberErrors(target);
    } else {
      FindClassErrors(static_cast<size_t>(target.value));
    }
    for (size_t output = 0; output < outputs_; ++output)
      errors[output] = errors_[output][kSteadyPace];
    // The last blocks are still in the cache.
    for (size_t block = blocks_.size(); block-- > 0;) Step(selection, block, pass);
  }

  double Fitness(size_t location, float activation, float share) const override {
    double squares = 0;
    for (const WeightBlock& block : blocks_) {
      for (const PerPace& mean : std::span(block.means(location), block.width())) {
        const double vote = double{mean[kSteadyPace]} * activation;
        squares += vote * vote;
      }
    }
    // A box that nearly every row is in tells nothing, and one that few are in is seldom of use.
    return squares * std::sqrt(std::sqrt(share)) * (1 - share);
  }

  void Clear(size_t location, float mean_part) override {
    for (WeightBlock& block : blocks_) {
      for (size_t lane = 0; lane < block.width(); ++lane) {
        for (size_t pace = 0; pace < kPaces; ++pace) {
          block.means(0)[lane][pace] += block.means(location)[lane][pace] * mean_part;
        }
      }
      block.Clear(location, first_variance_);
    }
  }

  void Save(StateWriter& out) const override {
    for (size_t output = 0; output < outputs_; ++output) {
      for (size_t location = 0; location < locations_; ++location) {
        out.PutArray<float>(BlockOf(output).means(location)[output % kMostOutputsInBlock]);
        out.PutArray<float>(BlockOf(output).variances(location)[output % kMostOutputsInBlock]);
      }
    }
  }

  void Load(StateReader& in) override {
    for (size_t output = 0; output < outputs_; ++output) {
      WeightBlock& block = blocks_[output / kMostOutputsInBlock];
      for (size_t location = 0; location < locations_; ++location) {
        GetFinite<float>(in, block.means(location)[output % kMostOutputsInBlock]);
        GetFinite<float>(in, block.variances(location)[output % kMostOutputsInBlock]);
      }
    }
  }

 private:
  const WeightBlock& BlockOf(size_t output) const { return blocks_[output / kMostOutputsInBlock]; }

  void FindNumberErrors(Target target) {
    for (size_t pace = 0; pace < kPaces; ++pace) {
      errors_[0][pace] = target.ErrorOf(means_[0][pace]);
    }
  }

  // Each pace has a softmax of its own.
  void FindClassErrors(size_t label) {
    PerPace top = means_[0];
    for (const PerPace& mean : std::span(means_).first(outputs_)) {
      for (size_t pace = 0; pace < kPaces; ++pace) top[pace] = std::max(top[pace], mean[pace]);
    }
    PerPace total = {};
    for (size_t output = 0; output < outputs_; ++output) {
      for (size_t pace = 0; pace < kPaces; ++pace) {
        // The floor keeps subnormal floats, which are slow, out of the step.
        errors_[output][pace] = std::exp(std::max(means_[output][pace] - top[pace], -30.0F));
        total[pace] += errors_[output][pace];
      }
    }
    for (size_t output = 0; output < outputs_; ++output) {
      const float wanted = output == label ? 1 : 0;
      for (size_t pace = 0; pace < kPaces; ++pace) {
        errors_[output][pace] = wanted - errors_[output][pace] / total[pace];
      }
    }
  }

  // None if it would be negligible.
  std::optional<WeightStep> StepOf(size_t output, Pass pass) const {
    WeightStep step{.output = output % kMostOutputsInBlock};
    bool matters = is_number_ || pass == Pass::kFirst;
    for (size_t pace = 0; pace < kPaces; ++pace) {
      const float takes_part = pass == Pass::kFirst ? 1 : kRehearses[pace];
      const float error = errors_[output][pace];
      const float miss = std::abs(error);
      const float curvature =
          is_number_ ? 1 : std::max(miss * (1 - miss), kMinCurvaturePerSquaredError * miss * miss);
      const float damping = takes_part / (1 + curvature * variances_[output][pace]);
      step.gain[pace] = error * damping;
      step.shrink[pace] = curvature * damping;
      matters |= miss * takes_part > kNegligibleError;
    }
    return matters ? std::optional(step) : std::nullopt;
  }

  void Step(const Selection& selection, size_t index, Pass pass) {
    WeightBlock& block = blocks_[index];
    const size_t first = index * kMostOutputsInBlock;
    std::array<WeightStep, kMostOutputsInBlock> steps;
    size_t count = 0;
    for (size_t output = first; output < std::min(first + steps.size(), outputs_); ++output) {
      if (const std::optional<WeightStep> step = StepOf(output, pass)) steps[count++] = *step;
    }
    if (count > 0) {
      StepWeights(selection.entries, std::span(steps).first(count),
                  pass == Pass::kFirst ? drift_ : PerPace{}, max_variance_, block.cells(),
                  block.width());
    }
    if (pass == Pass::kRehearsal) return;
    for (const Selection::Entry& entry : selection.entries) {
      for (PerPace& mean : std::span(block.means(entry.location), block.width())) {
        mean[kMeanPace] += (mean[kSteadyPace] - mean[kMeanPace]) * kMeanRate;
      }
    }
  }

  PerPace first_variance_;
  PerPace drift_;
  PerPace max_variance_;
  size_t locations_ = 0;
  size_t outputs_ = 0;
  std::vector<WeightBlock> blocks_;
  // Scratch of Write, by output.
  std::vector<PerPace> means_;
  std::vector<PerPace> variances_;
  std::vector<PerPace> errors_;
  bool is_number_;
};

}  // namespace

std::unique_ptr<Rule> MakeGradientRule(LabelType type) {
  return std::make_unique<GradientRule>(type);
}

}  // namespace sdm::table
