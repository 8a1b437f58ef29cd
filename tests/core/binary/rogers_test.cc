// The claims of Rogers' "Statistical Prediction with Kanerva's Sparse Distributed Memory". The
// figures that these tests print are those of docs/performance.md.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numeric>

#include "core/binary/inspection.h"
#include "gtest/gtest.h"
#include "tests/core/binary/rows.h"

namespace sdm::test {
namespace {

using Rule = std::function<bool(const Bits&)>;

Rows Labels(const Rows& addresses, const Rule& rule) {
  Rows labels;
  labels.reserve(addresses.size());
  for (const Bits& address : addresses) labels.push_back({rule(address)});
  return labels;
}

// The writes at which the mean over 16 memories reaches one wrong bit an item.
double WritesAtOneWrongBit(ReadRule rule) {
  constexpr size_t kSeeds = 16;
  constexpr size_t kStep = 10;
  struct Run {
    std::unique_ptr<BinaryMemory> memory;
    Rows addresses;
    Rows data;
  };
  std::vector<Run> runs(kSeeds);
  double before = 0;
  for (size_t writes = kStep; writes <= 1000; writes += kStep) {
    double wrong = 0;
    for (size_t seed = 0; seed < kSeeds; ++seed) {
      auto& [memory, addresses, data] = runs[seed];
      if (!memory) {
        memory = MakeMemory({.address_bits = 256, .locations = 1000, .radius = 110, .seed = seed});
      }
      Random random(seed, 100, writes);
      const Rows new_addresses = RandomRows(kStep, 256, random);
      const Rows new_data = RandomRows(kStep, 256, random);
      Write(*memory, new_addresses, new_data);
      addresses.insert(addresses.end(), new_addresses.begin(), new_addresses.end());
      data.insert(data.end(), new_data.begin(), new_data.end());
      wrong += MeanWrongBits(*memory, addresses, data, {.rule = rule}) / kSeeds;
    }
    if (wrong >= 1) return static_cast<double>(writes) - kStep * (wrong - 1) / (wrong - before);
    before = wrong;
  }
  return NAN;
}

TEST(Rogers, WeightingNearlyDoublesTheCapacity) {
  const double sum = WritesAtOneWrongBit(ReadRule::kSum);
  const double rogers = WritesAtOneWrongBit(ReadRule::kRogers);
  std::printf("writes at one wrong bit: sum %.1f, rogers %.1f, ratio %.2f\n", sum, rogers,
              rogers / sum);
  EXPECT_GT(sum, 80);
  EXPECT_GE(rogers, 1.8 * sum);
}

TEST(Rogers, CorrectingWritesHold800Items) {
  constexpr uint64_t kSeeds = 16;
  double wrong = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const auto memory = MakeMemory({.address_bits = 256,
                                    .locations = 1000,
                                    .radius = 110,
                                    .writes = WriteMode::kCorrect,
                                    .seed = seed});
    Random random(seed, 101);
    const Rows addresses = RandomRows(800, 256, random);
    const Rows data = RandomRows(800, 256, random);
    const Packed packed_addresses(addresses);
    const Packed packed_data(data);
    for (int pass = 0; pass < 20; ++pass) {
      ASSERT_TRUE(memory->Write(packed_addresses.view(), packed_data.view()).ok());
    }
    wrong += MeanWrongBits(*memory, addresses, data) / kSeeds;
  }
  std::printf("wrong bits with 800 items and correcting writes: %.3f\n", wrong);
  EXPECT_LT(wrong, 1);
}

// With 16 address bits, the true probabilities can be counted over all addresses.
TEST(Rogers, CountersConvergeOnConditionalProbabilities) {
  constexpr size_t kBits = 16;
  constexpr uint32_t kLocations = 100;
  constexpr int kRadius = 5;
  const auto number = [](const Bits& bits) {
    return std::accumulate(bits.begin(), bits.end(), 0U, [](auto n, auto b) { return 2 * n + b; });
  };
  const auto function = [](uint32_t x) { return std::popcount(x & 0x1f) >= 4 || x >> 14 == 3; };
  const auto memory = MakeMemory(
      {.address_bits = kBits, .data_bits = 1, .locations = kLocations, .radius = kRadius});
  std::vector<double> truth(kLocations);
  for (uint32_t location = 0; location < kLocations; ++location) {
    const uint32_t centre = number(AddressOf(*memory, location));
    int near = 0;
    for (uint32_t x = 0; x < 1 << kBits; ++x) {
      if (std::popcount(x ^ centre) > kRadius) continue;
      ++near;
      truth[location] += function(x) ? 1 : 0;
    }
    truth[location] /= near;
  }
  ASSERT_GT(std::ranges::max(truth) - std::ranges::min(truth), 0.3);

  Random random(1, 102);
  const Rows cues = RandomRows(200, kBits, random);
  for (const size_t writes : {2'000, 20'000, 200'000}) {
    const Rows addresses = RandomRows(writes - memory->totals().rows, kBits, random);
    Write(*memory, addresses, Labels(addresses, [&](auto& x) { return function(number(x)); }));
    double location_error = 0;
    const auto listed = MostInformativeLocations(*memory, 0, kLocations, 1).value();
    ASSERT_EQ(listed.size(), kLocations);
    for (const InformativeLocation& one : listed) {
      location_error = std::max(location_error, std::abs(one.probability - truth[one.location]));
    }
    double read_error = 0;
    for (const auto& read :
         Read(*memory, cues, {.with_probabilities = true, .with_selected = true})) {
      if (read.selected.empty()) continue;
      double mean = 0;
      for (const uint32_t location : read.selected) mean += truth[location];
      mean /= static_cast<double>(read.selected.size());
      read_error = std::max(read_error, std::abs(read.probabilities[0] - mean));
    }
    std::printf("%zu writes: largest error of a location %.4f, of a read %.4f\n", writes,
                location_error, read_error);
    // Four standard errors, where a location takes a tenth of the writes.
    const double tolerance = 4 * 0.5 / std::sqrt(0.1 * static_cast<double>(writes));
    EXPECT_LT(location_error, tolerance);
    EXPECT_LT(read_error, tolerance);
  }
}

BinaryOptions Predictor(bool evolve, uint64_t seed) {
  return {.address_bits = 256,
          .data_bits = 1,
          .locations = 1000,
          .nearest = 30,
          .evolve = evolve,
          .seed = seed};
}

// The majority of 9 bits, drawn from 256.
Rule PlantedRule(Random& random) {
  const Bits chosen = Damaged({Bits(256)}, 9, random)[0];
  return [chosen](const Bits& x) {
    return std::inner_product(x.begin(), x.end(), chosen.begin(), 0) >= 5;
  };
}

void Teach(BinaryMemory& memory, const Rule& rule, size_t writes, Random& random) {
  const Rows addresses = RandomRows(writes, 256, random);
  Write(memory, addresses, Labels(addresses, rule));
}

double PercentWrong(const BinaryMemory& memory, const Rule& rule, Random& random) {
  const Rows cues = RandomRows(3000, 256, random);
  const std::vector<Recollection> reads = Read(memory, cues, {.with_probabilities = true});
  double wrong = 0;
  for (size_t i = 0; i < cues.size(); ++i)
    wrong += (reads[i].probabilities[0] >= 0.5) != rule(cues[i]);
  return 100 * wrong / static_cast<double>(cues.size());
}

TEST(Evolution, FindsAPlantedRule) {
  constexpr uint64_t kSeeds = 4;
  const auto mean_percent_wrong = [](bool evolve) {
    double wrong = 0;
    for (uint64_t seed = 0; seed < kSeeds; ++seed) {
      Random random(seed, 103);
      const Rule rule = PlantedRule(random);
      const auto memory = MakeMemory(Predictor(evolve, seed));
      Teach(*memory, rule, 20'000, random);
      wrong += PercentWrong(*memory, rule, random) / kSeeds;
    }
    return wrong;
  };
  const double fixed = mean_percent_wrong(false);
  const double evolved = mean_percent_wrong(true);
  std::printf("planted rule, %% wrong: fixed %.2f, evolved %.2f\n", fixed, evolved);
  EXPECT_LT(fixed, 35);
  EXPECT_LE(evolved, 0.5 * fixed);
}

TEST(Evolution, FollowsAChangeOfRule) {
  Random random(1, 104);
  const auto memory = MakeMemory(Predictor(true, 1));
  Teach(*memory, PlantedRule(random), 15'000, random);
  const Rule rule = PlantedRule(random);
  Teach(*memory, rule, 30'000, random);
  const double wrong = PercentWrong(*memory, rule, random);
  std::printf("after a change of rule, %% wrong: %.2f\n", wrong);
  EXPECT_LT(wrong, 15);
}

// A logged write must move the same locations to the same addresses in every build.
TEST(Evolution, IsTheSameWhateverTheBatchesAndRestarts) {
  const BinaryOptions options = {
      .address_bits = 77, .data_bits = 3, .locations = 150, .nearest = 12, .evolve = true};
  const auto fingerprint = [&](size_t batch, bool restart) {
    Random random(1, 105);
    auto memory = MakeMemory(options);
    for (int half = 0; half < 2; ++half) {
      const Rows addresses = RandomRows(1000, 77, random);
      Rows data;
      for (const Bits& x : addresses) data.push_back({x[0], x[76], x[1] > x[2]});
      Write(*memory, addresses, data, batch);
      if (!restart) continue;
      StringSink sink;
      StateWriter out(sink);
      memory->BeginSave(out)();
      StringSource source(sink.bytes());
      StateReader in(source);
      const LocationRange all = memory->range();
      memory = BinaryMemory::Load(in, memory->config(), all, all, SharedPool()).value();
    }
    uint64_t hash = 0;
    for (uint32_t location = 0; location < 150; ++location) {
      for (const uint8_t bit : AddressOf(*memory, location)) hash = Random(hash, bit).Next();
      hash += memory->counters().writes(location);
    }
    return hash;
  };
  constexpr uint64_t kGolden = 6822138471767999645U;
  EXPECT_EQ(fingerprint(1000, false), kGolden);
  EXPECT_EQ(fingerprint(1, false), kGolden);
  EXPECT_EQ(fingerprint(37, true), kGolden);
}

}  // namespace
}  // namespace sdm::test
