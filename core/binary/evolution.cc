#include "core/binary/evolution.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

namespace sdm {
namespace {

// Ages are counted in the times that a location is selected, or that an average one is.
constexpr uint64_t kMatureAge = 10;
// Lives start short, to find the data quickly. They grow with the memory's age, for steadier
// probabilities, but stay finite, so that the memory can follow a change.
constexpr uint64_t kShortestLife = 12;
constexpr uint64_t kLongestLife = 400;
constexpr uint64_t kLivesPerAge = 10;
constexpr size_t kMaxBirthsPerWrite = 8;
constexpr int kTournamentSize = 6;
// The step of a merit of average magnitude.
constexpr int kAverageStep = 8;
// A child starts this far towards the address at which its parents did well.
constexpr int kBirthStep = 6 * kAverageStep;
constexpr int32_t kMaxMerit = 1 << 30;
constexpr uint64_t kMagnitudeSpan = 1 << 22;

constexpr int kFractionBits = 16;
constexpr int64_t kOne = int64_t{1} << kFractionBits;
// A location with this many writes has half the weight, so that one lucky write counts for little.
constexpr uint64_t kShrinkage = 2;

// A location's counts before the write, each divided by its writes plus kShrinkage.
class Estimate {
 public:
  Estimate(const CounterStore& counters, uint32_t location)
      : row_(counters.row(location)),
        writes_(counters.writes(location)),
        reciprocal_((uint64_t{1} << 62) / (std::min(writes_, uint64_t{1} << 62) + kShrinkage - 1)) {
  }

  int64_t weight() const { return Scaled(writes_ - 1); }
  int64_t ones(size_t bit, bool just_written) const {
    return Scaled((writes_ + static_cast<uint64_t>(row_[bit])) / 2 - (just_written ? 1 : 0));
  }

 private:
  int64_t Scaled(uint64_t count) const {
    return static_cast<int64_t>(count * reciprocal_ >> (62 - kFractionBits));
  }

  StoredRow row_;
  uint64_t writes_;
  uint64_t reciprocal_;
};

// How much each selected location would have helped to predict `data`, which has just been added
// to its counters: the sum over data bits of (bit - p) * (the location's own probability - p),
// where p is the memory's probability, all as they were before the write. In units of 2^-24.
std::vector<int64_t> MeasureMerits(std::span<const uint32_t> selected, PackedRow data,
                                   const CounterStore& counters, const WriteTotals& totals) {
  // The share of ones in all writes has a small weight too, so that a lone location has a rival.
  constexpr int64_t kPriorWeight = kOne / 4;
  const uint64_t rows = std::max<uint64_t>(totals.rows, 1);
  std::vector<int64_t> predicted(counters.data_bits());
  for (size_t bit = 0; bit < predicted.size(); ++bit) {
    predicted[bit] = static_cast<int64_t>(totals.ones[bit] * kPriorWeight / rows);
  }
  int64_t all_weight = kPriorWeight;
  for (const uint32_t location : selected) {
    const Estimate estimate(counters, location);
    all_weight += estimate.weight();
    for (size_t bit = 0; bit < predicted.size(); ++bit) {
      predicted[bit] += estimate.ones(bit, GetBit(data, bit));
    }
  }
  for (int64_t& p : predicted) p = std::min(p, all_weight) * kOne / all_weight;

  std::vector<int64_t> merits;
  merits.reserve(selected.size());
  for (const uint32_t location : selected) {
    const Estimate estimate(counters, location);
    int64_t merit = 0;
    for (size_t bit = 0; bit < predicted.size(); ++bit) {
      const bool is_one = GetBit(data, bit);
      const int64_t lean = estimate.ones(bit, is_one) - estimate.weight() * predicted[bit] / kOne;
      merit += ((is_one ? kOne : 0) - predicted[bit]) * lean;
    }
    merits.push_back(merit / 256);
  }
  return merits;
}

int64_t Age(const CounterStore& counters, uint32_t location) {
  return static_cast<int64_t>(std::min<uint64_t>(counters.writes(location), UINT32_MAX));
}

std::vector<GenePool::Parent> Parents(std::span<const uint32_t> selected,
                                      std::span<const int> merits, const CounterStore& counters) {
  std::vector<GenePool::Parent> parents;
  for (size_t i = 0; i < selected.size(); ++i) {
    const int64_t age = Age(counters, selected[i]);
    if (merits[i] > 0)
      parents.push_back({selected[i], 256 * merits[i] * age / (age + int64_t{kMatureAge})});
  }
  return parents;
}

}  // namespace

Evolution::Evolution(const BinaryConfig& config)
    : config_(config),
      gene_pool_(config),
      consensus_(PackedBytes(config.address_bits)),
      merit_(config.locations),
      last_active_(config.locations) {
  Random random(config.seed, kEvolutionStream);
  for (uint8_t& byte : consensus_) byte = static_cast<uint8_t>(random.Next());
}

size_t Evolution::Bytes(const BinaryConfig& config) {
  return sizeof(Evolution) + GenePool::Bytes(config) + PackedBytes(config.address_bits) +
         config.locations * (sizeof(int32_t) + sizeof(uint64_t));
}

std::vector<Evolution::Offspring> Evolution::AfterWrite(const Write& write,
                                                        const CounterStore& counters,
                                                        const WriteTotals& totals) {
  const std::vector<int> merits = ScaledMerits(write, counters, totals);
  Learn(write, merits, counters, totals);
  const size_t births = BirthsDue(write, totals);
  if (births == 0) return {};
  const std::vector<GenePool::Parent> parents = Parents(write.selected, merits, counters);
  if (parents.empty()) return {};

  std::vector<int32_t> cross = gene_pool_.Cross(parents);
  for (size_t bit = 0; bit < config_.address_bits; ++bit) {
    cross[bit] += GetBit(write.address, bit) ? kBirthStep : -kBirthStep;
  }
  Random random(config_.seed, kEvolutionStream, totals.rows);
  std::vector<Offspring> children;
  for (const uint32_t location : DrawUnfit(births, write, merits, counters, totals, random)) {
    // Bits on which all locations agree cancel out among the nearest, so they add no noise.
    children.push_back({location, gene_pool_.MakeChild(location, cross, consensus_, random)});
    merit_[location] = 0;
    last_active_[location] = totals.selections;
  }
  return children;
}

std::vector<int> Evolution::ScaledMerits(const Write& write, const CounterStore& counters,
                                         const WriteTotals& totals) {
  const std::vector<int64_t> merits = MeasureMerits(write.selected, write.data, counters, totals);
  for (const int64_t merit : merits) {
    magnitude_sum_ += std::abs(merit);
    if (++magnitude_count_ >= kMagnitudeSpan) {
      magnitude_sum_ /= 2;
      magnitude_count_ /= 2;
    }
  }
  const auto average = static_cast<int64_t>(magnitude_sum_ / (magnitude_count_ + 1) + 1);
  std::vector<int> steps(merits.size());
  std::ranges::transform(merits, steps.begin(), [&](int64_t merit) {
    constexpr int64_t kMost = GenePool::kMaxStep;
    return static_cast<int>(std::clamp(merit * kAverageStep / average, -kMost, kMost));
  });
  return steps;
}

void Evolution::Learn(const Write& write, std::span<const int> merits, const CounterStore& counters,
                      const WriteTotals& totals) {
  std::vector<int> steps(merits.size());
  for (size_t i = 0; i < merits.size(); ++i) {
    const uint32_t location = write.selected[i];
    // A location's usual merit only pulls it to where it already is, so take half of that out.
    const int64_t usual = merit_[location] / (Age(counters, location) + 1);
    steps[i] = static_cast<int>(
        std::clamp<int64_t>(merits[i] - usual / 2, -GenePool::kMaxStep, GenePool::kMaxStep));
    merit_[location] = static_cast<int32_t>(
        std::clamp<int64_t>(int64_t{merit_[location]} + merits[i], -kMaxMerit, kMaxMerit));
    last_active_[location] = totals.selections;
  }
  gene_pool_.Pull(write.selected, steps, write.address);
}

size_t Evolution::BirthsDue(const Write& write, const WriteTotals& totals) {
  const uint64_t memory_age = totals.selections / config_.locations;
  const uint64_t life = std::min(kShortestLife + memory_age / kLivesPerAge, kLongestLife);
  selections_since_birth_ += write.selected.size();
  const uint64_t births = selections_since_birth_ / life;
  selections_since_birth_ %= life;
  return std::min<uint64_t>(births, kMaxBirthsPerWrite);
}

std::vector<uint32_t> Evolution::DrawUnfit(size_t count, const Write& write,
                                           std::span<const int> merits,
                                           const CounterStore& counters, const WriteTotals& totals,
                                           Random& random) const {
  const auto is_mature = [&](uint32_t location) { return counters.writes(location) >= kMatureAge; };
  const auto is_idle = [&](uint32_t location) {
    return totals.selections - last_active_[location] > kMatureAge * config_.locations;
  };
  const auto fitness = [&](uint32_t location) {
    return int64_t{merit_[location]} * 256 / (Age(counters, location) + int64_t{kMatureAge});
  };
  std::vector<uint32_t> unfit;
  for (size_t i = 0; i < count; ++i) {
    std::optional<uint32_t> worst;
    const auto consider = [&](uint32_t location) {
      if (worst && fitness(location) >= fitness(*worst)) return;
      if (std::ranges::count(unfit, location) == 0) worst = location;
    };
    for (int round = 0; round < kTournamentSize; ++round) {
      const auto location = static_cast<uint32_t>(random.Below(config_.locations));
      if (is_mature(location) || is_idle(location)) consider(location);
    }
    // Half the time the child takes the place of a neighbour that just did harm, so that one rich
    // region cannot draw the locations from all others. Unused locations still go first.
    if (random.Below(2) == 0 && (!worst || is_mature(*worst))) {
      worst.reset();
      for (size_t j = 0; j < merits.size(); ++j) {
        if (merits[j] < 0 && is_mature(write.selected[j])) consider(write.selected[j]);
      }
    }
    if (worst) unfit.push_back(*worst);
  }
  return unfit;
}

void Evolution::Save(StateWriter& out) const {
  gene_pool_.Save(out);
  out.PutArray<int32_t>(merit_);
  out.PutArray<uint64_t>(last_active_);
  out.Put<uint64_t>(magnitude_sum_);
  out.Put<uint64_t>(magnitude_count_);
  out.Put<uint64_t>(selections_since_birth_);
}

void Evolution::Load(StateReader& in) {
  gene_pool_.Load(in);
  in.GetArray<int32_t>(merit_);
  in.GetArray<uint64_t>(last_active_);
  magnitude_sum_ = in.Get<uint64_t>();
  magnitude_count_ = in.Get<uint64_t>();
  selections_since_birth_ = in.Get<uint64_t>();
  in.Require(magnitude_count_ < kMagnitudeSpan && magnitude_sum_ < uint64_t{1} << 62,
             "the scale of merits is out of range");
}

}  // namespace sdm
