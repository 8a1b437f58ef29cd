// How the read rules of a fixed memory fare on different data, as quoted in docs/performance.md.

#include <bit>

#include "gtest/gtest.h"
#include "tests/core/binary/rows.h"

namespace sdm::test {
namespace {

// Mean wrong bits by rule, over several seeds.
struct Errors {
  double sum = 0;
  double rogers = 0;
  double log_odds = 0;
  double by_default = 0;
};

// `scenario` fills the memory, and returns cues and their right answers.
template <typename Scenario>
Errors Measure(uint64_t locations, uint32_t radius, int seeds, const Scenario& scenario,
               uint32_t data_bits = 256) {
  Errors errors;
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed, 0);
    const auto memory = MakeMemory({.address_bits = 256,
                                    .data_bits = data_bits,
                                    .locations = locations,
                                    .radius = radius,
                                    .seed = static_cast<uint64_t>(seed)});
    const auto [cues, truth] = scenario(*memory, random);
    errors.sum += MeanWrongBits(*memory, cues, truth, {.rule = ReadRule::kSum}) / seeds;
    errors.rogers += MeanWrongBits(*memory, cues, truth, {.rule = ReadRule::kRogers}) / seeds;
    errors.log_odds += MeanWrongBits(*memory, cues, truth, {.rule = ReadRule::kLogOdds}) / seeds;
    errors.by_default += MeanWrongBits(*memory, cues, truth) / seeds;
  }
  std::printf("sum %.1f, rogers %.1f, log-odds %.1f, centred %.2f\n", errors.sum, errors.rogers,
              errors.log_odds, errors.by_default);
  EXPECT_LT(errors.by_default, errors.log_odds + 3);
  return errors;
}

auto RandomItems(size_t count, double density, size_t flips, size_t hot_writes = 0) {
  return [=](BinaryMemory& memory, Random& random) {
    const Rows items = RandomRows(count, 256, random, density);
    Write(memory, items, items);
    const Rows hot(hot_writes, RandomRows(1, 256, random)[0]);
    Write(memory, hot, hot);
    return std::pair(Damaged(items, flips, random), items);
  };
}

TEST(ReadRules, NearCapacityWithExactCues) {
  const Errors errors = Measure(1000, 111, 4, RandomItems(150, 0.5, 0));
  EXPECT_LT(errors.log_odds, errors.sum / 2);
  EXPECT_LT(errors.rogers, errors.log_odds);
}

TEST(ReadRules, NearCapacityWithNoisyCues) {
  const Errors errors = Measure(1000, 111, 4, RandomItems(150, 0.5, 10));
  EXPECT_LT(errors.log_odds, std::min(errors.sum, errors.rogers));
}

TEST(ReadRules, SparseItems) {
  const Errors errors = Measure(100'000, 104, 1, RandomItems(1000, 0.2, 10));
  EXPECT_GT(std::min(errors.sum, errors.rogers), 20);
  EXPECT_LT(errors.log_odds, 6);
}

TEST(ReadRules, OneItemWrittenThousandsOfTimes) {
  const Errors errors = Measure(100'000, 104, 1, RandomItems(1000, 0.5, 10, 2000));
  EXPECT_GT(errors.sum, 10);
  EXPECT_LT(std::max({errors.rogers, errors.log_odds, errors.by_default}), 0.1);
}

TEST(ReadRules, AMajorityOfDenseWrites) {
  const Errors errors = Measure(100'000, 104, 1, [](BinaryMemory& memory, Random& random) {
    Write(memory, RandomRows(1000, 256, random), RandomRows(1000, 256, random, 0.9));
    const Rows address = RandomRows(1, 256, random);
    const Rows item = RandomRows(1, 256, random, 0.9);
    Write(memory, Rows(4, address[0]), {item[0], item[0], item[0], Damaged(item, 256, random)[0]});
    return std::pair(address, item);
  });
  EXPECT_EQ(std::max({errors.sum, errors.log_odds, errors.by_default}), 0);
  EXPECT_GT(errors.rogers, 200);
}

TEST(ReadRules, ThePrototypeOfNoisyCopies) {
  const Errors errors = Measure(100'000, 106, 8, [](BinaryMemory& memory, Random& random) {
    const Rows pattern = RandomRows(1, 256, random, 0.15);
    const Rows copies = Damaged(Rows(9, pattern[0]), 38, random);
    Write(memory, copies, copies);
    return std::pair(Damaged(pattern, 38, random), pattern);
  });
  EXPECT_LT(std::max(errors.sum, errors.rogers), 4);
  EXPECT_LT(errors.log_odds, 19);
}

auto AtRandomAddresses(Rows (*make_data)(Random&)) {
  return [=](BinaryMemory& memory, Random& random) {
    const Rows addresses = RandomRows(1000, 256, random);
    const Rows data = make_data(random);
    Write(memory, addresses, data);
    return std::pair(Damaged(addresses, 10, random), data);
  };
}

Rows Ids(Random& /*random*/) {
  Rows ids(1000, Bits(32));
  for (size_t id = 0; id < ids.size(); ++id) {
    for (size_t bit = 0; bit < 32; ++bit) ids[id][31 - bit] = (id >> bit) & 1;
  }
  return ids;
}

TEST(ReadRules, SparseData) {
  const auto sparse = [](Random& random) { return RandomRows(1000, 256, random, 0.2); };
  EXPECT_LT(Measure(100'000, 104, 1, AtRandomAddresses(sparse)).by_default, 0.1);
}

TEST(ReadRules, Ids) {
  const Errors errors = Measure(100'000, 104, 1, AtRandomAddresses(Ids), 32);
  EXPECT_GT(errors.log_odds, 3);
  EXPECT_LT(errors.by_default, 0.1);
}

TEST(ReadRules, EachBitHasItsOwnShareOfOnes) {
  const auto uneven = [](Random& random) {
    Rows data(1000, Bits(256));
    for (size_t bit = 0; bit < 256; ++bit) {
      const double share = random.Unit();
      for (Bits& row : data) row[bit] = random.Unit() < share ? 1 : 0;
    }
    return data;
  };
  EXPECT_LT(Measure(100'000, 104, 1, AtRandomAddresses(uneven)).by_default, 0.1);
}

TEST(ReadRules, SkewedOneHotClasses) {
  const auto classes = [](Random& random) {
    Rows data(1000, Bits(10));
    for (Bits& row : data) row[std::min(9, std::countr_zero(random.Next()))] = 1;
    return data;
  };
  EXPECT_LT(Measure(100'000, 104, 1, AtRandomAddresses(classes), 10).by_default, 0.1);
}

TEST(ReadRules, TwoHundredNoisyCopies) {
  for (const uint32_t radius : {104, 106}) {
    const Errors errors = Measure(100'000, radius, 4, [](BinaryMemory& memory, Random& random) {
      const Rows pattern(50, RandomRows(1, 256, random, 0.15)[0]);
      const Rows copies = Damaged(Rows(200, pattern[0]), 38, random);
      Write(memory, copies, copies);
      return std::pair(Damaged(pattern, 38, random), pattern);
    });
    EXPECT_LT(errors.by_default, 0.1);
  }
}

TEST(ReadRules, IdsAtClusteredAddresses) {
  for (const size_t clusters : {1, 10}) {
    const auto scenario = [&](BinaryMemory& memory, Random& random) {
      const Rows centres = RandomRows(clusters, 256, random);
      Rows addresses;
      while (addresses.size() < 1000) addresses.push_back(centres[random.Below(clusters)]);
      addresses = Damaged(addresses, 51, random);
      Write(memory, addresses, Ids(random));
      return std::pair(Damaged(addresses, 10, random), Ids(random));
    };
    const Errors errors = Measure(100'000, 104, 1, scenario, 32);
    EXPECT_LE(errors.by_default, errors.sum);
  }
}

}  // namespace
}  // namespace sdm::test
