// Rogers, "Statistical Prediction with Kanerva's Sparse Distributed Memory", 1988, with one data
// bit for each class.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/table/learning/rule.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr double kMaxInformativeness = 0.999;

class RogersRule final : public Rule {
 public:
  void Resize(size_t locations, size_t outputs) override {
    counts_.resize(outputs);
    for (std::vector<uint64_t>& counts : counts_) Grow(counts, locations);
    Grow(writes_, locations);
  }

  size_t Bytes(size_t locations, size_t outputs) const override {
    return (AllocatedLocations(locations) + 8) * (outputs + 1) * sizeof(uint64_t);
  }

  void Sum(const Selection& selection, std::span<Tally> tallies) const override {
    for (size_t output = 0; output < counts_.size(); ++output) {
      tallies[output] = TallyOf(selection, output);
    }
  }

  PerPace ToVotes(const Tally& tally) const override { return {static_cast<float>(Vote(tally))}; }

  void Write(const Selection& selection, Target target, Pass pass,
             std::span<float> errors) override {
    const auto label = static_cast<size_t>(target.value);
    for (size_t output = 0; output < counts_.size(); ++output) {
      errors[output] =
          static_cast<float>((output == label ? 1 : -1) - Vote(TallyOf(selection, output)));
    }
    if (pass == Pass::kRehearsal) return;  // A row counts once.
    for (size_t i = 0; i < selection.boxes_and_categories; ++i) {
      ++counts_[label][selection.entries[i].location];
      ++writes_[selection.entries[i].location];
    }
  }

  double Fitness(size_t location, float /*activation*/, float share) const override {
    double sum = 0;
    for (size_t output = 0; output < counts_.size(); ++output) {
      sum += std::abs(SignedInformativeness(location, output, Prior(output)));
    }
    return sum * std::sqrt(std::sqrt(share));
  }

  void Clear(size_t location, float /*mean_part*/) override {
    for (std::vector<uint64_t>& counts : counts_) counts[location] = 0;
    writes_[location] = 0;
  }

  void Save(StateWriter& out) const override {
    for (const std::vector<uint64_t>& counts : counts_) out.PutArray<uint64_t>(counts);
  }

  void Load(StateReader& in) override {
    for (std::vector<uint64_t>& counts : counts_) {
      in.GetArray<uint64_t>(counts);
      in.Require(std::ranges::max(counts) < uint64_t{1} << 52, "a count is out of range");
      for (size_t i = 0; i < counts.size(); ++i) writes_[i] += counts[i];
    }
  }

 private:
  static void Grow(std::vector<uint64_t>& values, size_t locations) {
    values.reserve(AllocatedLocations(locations));
    values.resize(locations);
  }

  // The sum of the locations' weights, and that of their sizes.
  Tally TallyOf(const Selection& selection, size_t output) const {
    const double prior = Prior(output);
    double vote = 0;
    double total = 0;
    for (size_t i = 1; i < selection.boxes_and_categories; ++i) {
      const double r = SignedInformativeness(selection.entries[i].location, output, prior);
      const double doubt = 1 - std::abs(r);
      const double weight = r / (doubt * doubt);
      vote += weight;
      total += std::abs(weight);
    }
    return {vote, total};
  }

  // Rogers' vote, scaled to [-1, 1] so that the mixer can make a probability of it.
  static double Vote(const Tally& tally) { return tally[1] > 0 ? tally[0] / tally[1] : 0; }

  // Every row is written to location 0.
  double Prior(size_t output) const { return (counts_[output][0] + 0.5) / (writes_[0] + 1.0); }

  // Rogers' r, negative where the class is rarer than in the whole memory. One imagined write at
  // the prior keeps a location with few rows from looking certain.
  double SignedInformativeness(size_t location, size_t output, double prior) const {
    const double share = (counts_[output][location] + prior) / (writes_[location] + 1.0);
    const double r = (share - prior) / (share >= prior ? 1 - prior : prior);
    return std::clamp(r, -kMaxInformativeness, kMaxInformativeness);
  }

  std::vector<std::vector<uint64_t>> counts_;  // By class, then by location.
  std::vector<uint64_t> writes_;
};

}  // namespace

std::unique_ptr<Rule> MakeRogersRule() { return std::make_unique<RogersRule>(); }

}  // namespace sdm::table
