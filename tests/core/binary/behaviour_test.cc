// What a user can expect of a binary memory: its defaults, its refusals and the quality of recall.

#include <array>
#include <cmath>

#include "core/binary/inspection.h"
#include "gtest/gtest.h"
#include "tests/core/binary/rows.h"

namespace sdm::test {
namespace {

void ExpectRefusal(const absl::Status& status, absl::string_view cause) {
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  EXPECT_NE(status.message().find(cause), absl::string_view::npos) << status;
}

TEST(Config, DefaultsRecallAtEveryWidth) {
  Random random(1, 0);
  for (const uint32_t width : {1, 2, 7, 20, 63, 64, 100, 1025}) {
    const auto memory = MakeMemory({.address_bits = width, .expected_items = 50});
    const Rows items = RandomRows(width < 20 ? 1 : 20, width, random);
    Write(*memory, items, items);
    EXPECT_EQ(MeanWrongBits(*memory, items, items), 0) << width;
  }
}

TEST(Config, FollowsKanervaAtTheClassicSize) {
  const auto resolve = [](std::optional<uint32_t> radius) {
    return BinaryConfig::Resolve({.address_bits = 1000, .locations = 1'000'000, .radius = radius})
        .value();
  };
  EXPECT_NEAR(resolve(451).ExpectedSelected().value(), 1071.85, 0.01);
  EXPECT_EQ(resolve(std::nullopt).radius, 447);
}

TEST(Config, NamesTheCauseOfARefusal) {
  const auto refuses = [](const BinaryOptions& options, absl::string_view cause) {
    ExpectRefusal(BinaryConfig::Resolve(options).status(), cause);
  };
  refuses({}, "address_bits is 0");
  refuses({.address_bits = 16'385}, "address_bits is 16385");
  refuses({.address_bits = 8, .locations = 0}, "locations is 0");
  refuses({.address_bits = 256, .radius = 30}, "selects next to nothing");
  refuses({.address_bits = 256, .radius = 200}, "selects nearly everything");
  refuses({.address_bits = 256, .radius = 100, .nearest = 5}, "give one");
  refuses({.address_bits = 256, .locations = 10, .nearest = 11}, "nearest is 11");
  refuses({.address_bits = 256, .writes = WriteMode::kCorrect, .evolve = true}, "correcting");
  refuses({.address_bits = 256, .addresses = AddressKind::kGenerated, .evolve = true}, "evolve");
  refuses({.address_bits = 256, .radius = 105, .evolve = true}, "give nearest");
  refuses({.address_bits = 256, .nearest = 4, .evolve = true}, "at least 5");
  refuses({.address_bits = 256, .pattern_radius = 3}, "need patterns");
}

TEST(PackedRows, RefusesPartRowsAndStrayPadding) {
  ExpectRefusal(PackedRows::Check("abc", 12, "data").status(), "not a whole number of rows");
  ExpectRefusal(PackedRows::Check("\x01\x10\x01\x18", 12, "data").status(), "data, row 1");
}

TEST(Addresses, GeneratedRecallAsWellAsIndependent) {
  for (const uint32_t width : {64, 256, 1000, 4096}) {
    std::array<double, 2> wrong = {};
    for (const AddressKind kind : {AddressKind::kGenerated, AddressKind::kIndependent}) {
      for (uint64_t seed = 0; seed < 3; ++seed) {
        Random random(seed, width);
        const auto memory = MakeMemory({.address_bits = width,
                                        .data_bits = 64,
                                        .locations = 8192,
                                        .nearest = 40,
                                        .addresses = kind,
                                        .seed = seed});
        const Rows addresses = RandomRows(600, width, random);
        const Rows data = RandomRows(600, 64, random);
        Write(*memory, addresses, data);
        wrong[static_cast<int>(kind)] +=
            MeanWrongBits(*memory, Damaged(addresses, width / 16, random), data);
      }
    }
    EXPECT_GT(wrong[1], 3) << "the load is too light to show a difference";
    EXPECT_NEAR(wrong[0] / wrong[1], 1, 0.1) << width;
  }
}

TEST(Addresses, AreSeededWithinTheRadiusOfTheirPattern) {
  Random random(2, 0);
  const Rows patterns = RandomRows(10, 200, random);
  for (const Scatter scatter : {Scatter::kUniform, Scatter::kNormal}) {
    const auto memory = MakeSeededMemory({.address_bits = 200,
                                          .locations_per_pattern = 300,
                                          .pattern_radius = 20,
                                          .scatter = scatter},
                                         patterns);
    ASSERT_EQ(memory->config().locations, 3000);
    double mean = 0;
    for (uint32_t location = 0; location < 3000; ++location) {
      const int distance = Distance(AddressOf(*memory, location), patterns[location / 300]);
      ASSERT_LE(distance, 20);
      mean += distance / 3000.0;
    }
    // The means of a uniform ball, and of a normal of deviation 10 cut to 0..20.
    EXPECT_NEAR(mean, scatter == Scatter::kUniform ? 19.88 : 7.04, 0.25);
  }
}

TEST(Recall, SaysWhenNoWrittenLocationWasSelected) {
  Random random(3, 0);
  const auto memory = MakeMemory({.address_bits = 100});
  const Recollection result = Read(*memory, RandomRows(1, 100, random), {.iterations = 5})[0];
  EXPECT_EQ(result.outcome, RecallOutcome::kNoData);
  EXPECT_EQ(result.written_locations, 0);
  EXPECT_EQ(CountOnes(result.data), 0);
}

TEST(Recall, TellsHowAnIterationEnded) {
  Random random(4, 0);
  const auto memory = MakeMemory({.address_bits = 256});
  const Rows r = RandomRows(6, 256, random);
  Write(*memory, r, {r[0], r[2], r[1], r[4], r[5], r[0]});
  const auto results =
      Read(*memory, {Damaged({r[0]}, 20, random)[0], r[1], r[3]}, {.iterations = 3});
  EXPECT_EQ(results[0].outcome, RecallOutcome::kConverged);
  EXPECT_EQ(results[0].iterations, 2);
  EXPECT_EQ(results[1].outcome, RecallOutcome::kCycled);
  EXPECT_EQ(results[2].outcome, RecallOutcome::kOutOfIterations);
  EXPECT_EQ(Unpack(results[2].data, 256), r[0]);
}

TEST(Recall, IgnoresTheBitsThatAMaskLeavesOut) {
  Random random(5, 0);
  for (const AddressKind kind : {AddressKind::kGenerated, AddressKind::kIndependent}) {
    const auto memory = MakeMemory({.address_bits = 400, .addresses = kind});
    const Rows items = RandomRows(100, 400, random);
    Write(*memory, items, items);
    Bits known(400, 1);
    Rows cues = items;
    for (size_t bit = 200; bit < 400; ++bit) {
      known[bit] = 0;
      for (Bits& cue : cues) cue[bit] ^= 1;
    }
    const Packed mask({known});
    EXPECT_GT(MeanWrongBits(*memory, cues, items, {.iterations = 5}), 100);
    EXPECT_EQ(MeanWrongBits(*memory, cues, items, {.mask = mask.view(), .iterations = 5}), 0);
    const Packed nothing_known({Bits(400)});
    ExpectRefusal(Recall(*memory, Packed(cues).view(), {.mask = nothing_known.view()}).status(),
                  "only 0 bits");
  }
}

TEST(Recall, AppliesTheThresholdInclusively) {
  const auto memory = MakeMemory({.address_bits = 4, .locations = 9, .nearest = 3});
  const Rows item = {{1, 0, 1, 0}};
  Write(*memory, item, item);
  const auto ones_at = [&](double threshold) {
    return CountOnes(Read(*memory, item, {.rule = ReadRule::kSum, .threshold = threshold})[0].data);
  };
  EXPECT_EQ(ones_at(3.5), 0);
  EXPECT_EQ(ones_at(3), 2);
  EXPECT_EQ(ones_at(-3), 4);
}

TEST(Recall, StopsWhenCancelled) {
  Random random(6, 0);
  const auto memory = MakeMemory({.address_bits = 64});
  const Packed cues(RandomRows(500, 64, random));
  EXPECT_TRUE(absl::IsCancelled(Recall(*memory, cues.view(), {}, [] { return true; }).status()));
}

TEST(Stats, TellEvenLoadFromClusteredLoad) {
  Random random(7, 0);
  const auto usage_for = [&](double density) {
    const auto memory = MakeMemory({.address_bits = 256, .locations = 10'000, .nearest = 50});
    const Rows items = RandomRows(400, 256, random, density);
    Write(*memory, items, items);
    return MeasureUsage(memory->counters());
  };
  const Usage even = usage_for(0.5);
  EXPECT_EQ(even.writes, 400 * 50);
  EXPECT_NEAR(1 - even.used_locations / 10'000, std::exp(-2), 0.02);
  EXPECT_NEAR(even.Skew(10'000), 1, 0.1);
  EXPECT_GT(usage_for(0.1).Skew(10'000), 10);
}

}  // namespace
}  // namespace sdm::test
