// A sequence memory with no settings, on series as they really come.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "core/continuous/types/real_rows.h"
#include "tests/core/continuous/sequences.h"

namespace sdm::test::sequences {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::IsEmpty;
using ::testing::Le;

SequenceMemory Learned(const Reals& rows, size_t width = 1) {
  SequenceMemory memory = Create(width);
  EXPECT_TRUE(memory.Learn({rows}).ok());
  return memory;
}

Reals Continued(const Reals& rows, size_t steps) { return Predict(Learned(rows), rows, steps); }

Reals Series(size_t count, const std::function<double(double)>& value) {
  return Sample(count, [&](double t) { return Reals{value(t)}; });
}

Reals Head(const Reals& values, size_t count) { return {values.begin(), values.begin() + count}; }

// Busy by day, and less so on two days of seven.
double Shop(double hour) {
  const bool is_open = std::fmod(hour, 24) >= 8 && std::fmod(hour, 24) < 18;
  return !is_open ? 10 : std::fmod(hour, 168) < 120 ? 50 : 30;
}

std::vector<size_t> SeasonsOf(const SequenceMemory& memory) {
  return memory.choices().columns[0].seasons();
}

TEST(Forecast, FindsSeasonsOfAnyLength) {
  for (const size_t season : {3, 7, 12, 31, 100, 365, 1000}) {
    const Reals shape = Uniform(season, season);
    const size_t rows = std::max<size_t>(200, 5 * season);
    const Reals truth = Series(rows + season, [&](size_t t) { return shape[t % season]; });
    const Reals seen = WithNoise(Head(truth, rows), 0.2);
    const SequenceMemory memory = Learned(seen);
    ASSERT_THAT(SeasonsOf(memory), testing::Contains(season));
    // Repeating the last season errs by 0.115.
    EXPECT_LT(RmsDifference(Predict(memory, seen, season), Rows(truth, 1, rows, season)), 0.09)
        << season;
  }
}

TEST(Forecast, FindsASeasonWithinASeason) {
  const Reals truth = Series(1008, Shop), seen = WithNoise(Head(truth, 840), 2);
  const SequenceMemory memory = Learned(seen);
  EXPECT_THAT(SeasonsOf(memory), ElementsAre(24, 168));
  EXPECT_LT(RmsDifference(Predict(memory, seen, 168), Rows(truth, 1, 840, 168)), 1);
}

TEST(Forecast, FindsNoSeasonInNoiseOrARandomWalk) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Reals values = Uniform(600, seed);
    EXPECT_THAT(SeasonsOf(Learned(values)), IsEmpty()) << seed;
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_THAT(SeasonsOf(Learned(values)), IsEmpty()) << seed;
  }
}

TEST(Forecast, KeepsAGivenHistory) {
  const Reals seen = WithNoise(Series(840, Shop), 2);
  SequenceMemory memory = Create(1, 8);
  ASSERT_TRUE(memory.Learn({seen}).ok());
  EXPECT_THAT(SeasonsOf(memory), IsEmpty());
  EXPECT_EQ(Predict(memory, seen, 30), Predict(memory, Rows(seen, 1, 832, 8), 30));
}

TEST(Forecast, ChoosesAnewAsAStreamGrowsWhateverItsPieces) {
  Reals rows = WithNoise(Series(900, Shop), 2);
  rows[100] = rows[101] = rows[700] = NAN;
  rows[300] = -9999;
  SequenceMemory live = Create(1);
  for (size_t first = 0, count = 1; first < rows.size(); first += count++) {
    count = std::min(count, rows.size() - first);
    ASSERT_TRUE(live.Learn({Rows(rows, 1, first, count), "live"}).ok());
    if (first < 24) {
      EXPECT_THAT(SeasonsOf(live), IsEmpty());
    } else if (first > 100 && first < 300) {
      EXPECT_THAT(SeasonsOf(live), testing::Contains(24));
    }
    live = Loaded<SequenceMemory>(Config(1), Saved(live), Pool()).value();
  }
  const SequenceMemory whole = Learned(rows);
  Rollout rollout = live.StartFromRecording("live").value();
  EXPECT_EQ(live.Continue(rollout, 50)->rows, Predict(whole, rows, 50));
  ASSERT_TRUE(live.Learn({.recording = "live", .ends_recording = true}).ok());
  EXPECT_TRUE(Saved(live) == Saved(whole));
}

TEST(Forecast, SeasonsIntervalsAndScoresGoOnAcrossCalls) {
  Reals rows = WithNoise(Series(900, Shop), 2);
  const SequenceMemory memory = Learned(Head(rows, 600));
  rows[650] = NAN;
  Rollout rollout = memory.Start(rows).value();
  Score score = Score::Start(memory, 3).value();
  Reals highs;
  for (size_t first = 0; first < 900; first += 100) {
    std::ranges::copy(memory.Continue(rollout, 100, 80)->highs, std::back_inserter(highs));
    ASSERT_TRUE(score.Add(memory, Rows(rows, 1, first, 100)).ok());
    const std::string saved = Saved(rollout);
    StringSource source(saved);
    StateReader reader(source);
    rollout = Rollout::Load(reader, 8, memory.cue_rows(), 1);
    ASSERT_TRUE(reader.ok());
  }
  EXPECT_EQ(highs, ForecastOf(memory, rows, 900, 80).highs);
  EXPECT_TRUE(Saved(score) == Saved(ScoreOf(memory, rows, 3)));
  EXPECT_EQ(score.columns()[0].count, 889);
}

TEST(Forecast, SurvivesADamagedRollout) {
  const Reals rows = WithNoise(Series(100, [](size_t t) { return 9.0 + t % 5; }), 0.2);
  const SequenceMemory memory = Learned(rows);
  const std::string saved = Saved(memory.Start(rows).value());
  size_t loaded = 0;
  for (size_t at = 0; at < saved.size(); ++at) {
    std::string damaged = saved;
    damaged.replace(at, 2, at % 3 == 0 ? "\xff\x7f" : at % 3 == 1 ? "\xff\xff" : "\x01\x01");
    StringSource source(damaged);
    StateReader reader(source);
    Rollout rollout = Rollout::Load(reader, 8, memory.cue_rows(), 1);
    if (!reader.ok()) continue;
    ++loaded;
    const Forecast forecast = memory.Continue(rollout, 12, 99).value();
    ASSERT_TRUE(CountRealRows("rows", forecast.rows, 1).ok()) << at;
    ASSERT_TRUE(CountRealRows("highs", forecast.highs, 1).ok()) << at;
  }
  EXPECT_GT(loaded, 0);
}

TEST(Forecast, AStepIsNoTrend) {
  for (const size_t after : {3, 5, 20, 150}) {
    const auto step = [&](double t) { return t < 300.0 - after ? 100 : 160; };
    EXPECT_THAT(Continued(WithNoise(Series(300, step), 3), 60), Each(AllOf(Ge(155), Le(165))))
        << after;
    const Reals truth =
        Series(360, [&](double t) { return step(t) + 5 * std::sin(kTurn * t / 7); });
    EXPECT_LT(RmsDifference(Continued(WithNoise(Head(truth, 300), 1), 60), Rows(truth, 1, 300, 60)),
              5)
        << after;
  }
}

TEST(Forecast, AStepNoLargerThanTheSeasonIsFollowed) {
  for (const size_t after : {3, 15, 40}) {
    const Reals truth = Series(
        460, [&](double t) { return Shop(std::fmod(t, 24)) + (t < 400.0 - after ? 0 : 20); });
    const Reals seen = WithNoise(Head(truth, 400), 1);
    EXPECT_LT(RmsDifference(Continued(seen, 60), Rows(truth, 1, 400, 60)), 2) << after;
  }
}

TEST(Forecast, ATravellerGoesOn) {
  const Reals truth = Series(360, [](double t) { return t / 5 + std::sin(t / 9); });
  EXPECT_NEAR(Continued(WithNoise(Head(truth, 260), 0.01), 100).back(), truth.back(), 3);
}

TEST(Forecast, OneWildOrMissingCellDoesLittleHarmAnywhere) {
  const auto wave = [](double t) { return 20 + 5 * std::sin(kTurn * t / 24); };
  const Reals rows = WithNoise(Series(548, wave), 1);
  const auto error = [&](const Reals& seen) {
    return RmsDifference(Continued(seen, 48), Rows(rows, 1, 500, 48));
  };
  const double clean = error(Head(rows, 500));
  for (const size_t at : {0, 1, 7, 8, 31, 45, 250, 476, 498, 499}) {
    for (const double value : {-9999.0, 200.0, 1e30, double{NAN}}) {
      Reals seen = Head(rows, 500);
      seen[at] = value;
      EXPECT_LT(error(seen), 1.1 * clean) << value << " in row " << at;
    }
  }
}

TEST(Forecast, AWildCellDoesNotSpoilTheLocations) {
  const Reals rows = Lorenz(2000);
  const auto error = [&](const SequenceMemory& memory) {
    const Score score = ScoreOf(memory, Rows(rows, 3, 1500, 500));
    return std::sqrt(score.Normalized(&Score::Column::squared_error).value());
  };
  const double clean = error(Learned(Head(rows, 4500), 3));
  for (const size_t at : {0, 40, 2000}) {
    Reals seen = Head(rows, 4500);
    seen[at] = -9999;
    const SequenceMemory memory = Learned(seen, 3);
    EXPECT_GT(memory.memory().wild_rows(), 0);
    EXPECT_LT(error(memory), 1.1 * clean) << at;
  }
}

TEST(Forecast, RegularPeaksAreNotWild) {
  const Reals truth = Series(550, [](size_t t) { return t % 50 == 40 ? 1000 : 10; });
  EXPECT_LT(RmsDifference(Continued(WithNoise(Head(truth, 500), 1), 50), Rows(truth, 1, 500, 50)),
            2);
}

TEST(Forecast, BridgesManyGaps) {
  const Reals truth = Series(888, Shop), draws = Uniform(840, 5);
  Reals seen = WithNoise(Head(truth, 840), 2);
  for (size_t row = 0; row < seen.size(); ++row) {
    if (draws[row] > 0.8 || (row > 400 && row < 430)) seen[row] = NAN;
  }
  EXPECT_LT(RmsDifference(Continued(seen, 48), Rows(truth, 1, 840, 48)), 3);
}

TEST(Forecast, ACodeIsWildHoweverOftenItComes) {
  const Reals truth = Series(888, Shop), draws = Uniform(840, 5);
  for (const double code : {-999, 9999}) {
    Reals seen = WithNoise(Head(truth, 840), 2);
    for (size_t row = 0; row < seen.size(); ++row) {
      if (draws[row] > 0.9 || row > 830) seen[row] = code;
    }
    EXPECT_LT(RmsDifference(Continued(seen, 48), Rows(truth, 1, 840, 48)), 3) << code;
  }
}

TEST(Forecast, AnglesWrap) {
  for (const double least : {0, -180}) {
    const Reals truth = Series(400, [&](double t) { return least + std::fmod(7.3 * t, 360); });
    SequenceConfig config = Config(1);
    config.periods = {360};
    SequenceMemory memory = SequenceMemory::Create(config, Pool()).value();
    ASSERT_TRUE(memory.Learn({Head(truth, 300)}).ok());
    EXPECT_LT(RmsDifference(Predict(memory, Head(truth, 300), 100), Rows(truth, 1, 300, 100)),
              0.01);
    EXPECT_LT(ScoreOf(memory, Rows(truth, 1, 300, 100)).columns()[0].squared_error, 0.01);
  }
}

TEST(Forecast, WhatWasNeverNegativeStaysSo) {
  Reals rows = WithNoise(Series(100, [](double t) { return 105 - t; }), 1);
  rows[50] = -9999;
  const Forecast forecast = ForecastOf(Learned(rows), rows, 30, 90);
  EXPECT_EQ(std::ranges::min(forecast.rows), 0);
  EXPECT_THAT(forecast.lows, Each(Ge(0)));
  for (double& value : rows) value -= 10;
  EXPECT_LT(Continued(rows, 30).back(), -25);
}

TEST(Forecast, IntervalsHoldTheirShare) {
  for (const bool walks : {false, true}) {
    for (const double percent : {50, 90}) {
      double inside = 0;
      for (uint64_t seed = 0; seed < 60; ++seed) {
        Reals rows = Uniform(430, seed);
        if (walks) std::partial_sum(rows.begin(), rows.end(), rows.begin());
        for (size_t t = 0; t < rows.size() && !walks; ++t) rows[t] += 3 * std::sin(kTurn * t / 12);
        const Forecast forecast =
            ForecastOf(Learned(Head(rows, 400)), Head(rows, 400), 30, percent);
        for (size_t i = 0; i < 30; ++i) {
          inside += forecast.lows[i] <= rows[400 + i] && rows[400 + i] <= forecast.highs[i];
        }
      }
      EXPECT_NEAR(inside / 18, percent, 9) << walks;
    }
  }
}

// The percentage of the next 8 values of `make(seed)` that 90% intervals hold.
double Coverage(size_t rows, size_t history, const std::function<Reals(uint64_t)>& make) {
  constexpr int kSeeds = 50;
  double inside = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const Reals truth = make(seed);
    SequenceMemory memory = Create(1, history);
    EXPECT_TRUE(memory.Learn({Head(truth, rows)}).ok());
    const Forecast forecast = ForecastOf(memory, Head(truth, rows), 8, 90);
    for (size_t i = 0; i < 8; ++i) {
      inside += forecast.lows[i] <= truth[rows + i] && truth[rows + i] <= forecast.highs[i];
    }
  }
  return 100 * inside / (8 * kSeeds);
}

TEST(Forecast, IntervalsHoldTheirShareOnShortSeries) {
  const auto noise = [](uint64_t seed) { return Uniform(50, seed); };
  const auto walk = [](uint64_t seed) {
    Reals rows = Uniform(50, seed);
    std::partial_sum(rows.begin(), rows.end(), rows.begin());
    return rows;
  };
  for (const size_t history : {0, 4}) {
    for (const size_t rows : {9, 11, 12, 14, 16, 20, 30}) {
      EXPECT_GT(Coverage(rows, history, noise), 80) << rows << " rows, history " << history;
      EXPECT_GT(Coverage(rows, history, walk), 70) << rows << " rows, history " << history;
    }
  }
}

Reals Growth(size_t count, uint64_t seed) {
  Reals rows = Uniform(count, seed);
  for (size_t t = 0; t < count; ++t) rows[t] = std::exp(0.05 * (t + rows[t]));
  return rows;
}

TEST(Forecast, IntervalsGrowWithTheSeries) {
  EXPECT_NEAR(Coverage(100, 0, [](uint64_t seed) { return Growth(108, seed); }), 90, 9);
}

TEST(Forecast, LargeValuesOfGrowingOrSkewedSeriesAreNotWild) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    for (const size_t count : {30, 200, 1000}) {
      Reals skewed = Uniform(count, seed);
      for (double& value : skewed) value = std::pow(std::log((1 + value) / 2), 2);
      for (const Reals& values : {Growth(count, seed), skewed}) {
        Reals kept = values;
        RemoveSpikes(kept);
        EXPECT_EQ(kept, values) << seed;
      }
    }
    Reals spiked = Growth(100, seed);
    spiked[90] *= 3;
    RemoveSpikes(spiked);
    EXPECT_TRUE(std::isnan(spiked[90])) << seed;
  }
}

TEST(Forecast, GatheringSpeedAtAnEndIsNotWild) {
  const auto wild_among = [](const Reals& last) {
    Reals values = WithNoise(Reals(40, 0.0), 0.01);
    values.insert(values.end(), last.begin(), last.end());
    Reals reversed(values.rbegin(), values.rend());
    RemoveSpikes(values);
    RemoveSpikes(reversed);
    const auto is_nan = [](double value) { return std::isnan(value); };
    EXPECT_EQ(std::ranges::count_if(values, is_nan), std::ranges::count_if(reversed, is_nan));
    return std::ranges::count_if(values, is_nan);
  };
  EXPECT_EQ(wild_among({0.05, 0.15, 0.35, 0.75}), 0);
  EXPECT_EQ(wild_among({0.75}), 1);
  EXPECT_EQ(wild_among({0.35, 0.75}), 2);
}

TEST(Forecast, SeriesOfOtherScalesAndSeasonsShareAMemory) {
  SequenceMemory memory = Create(1);
  std::vector<Reals> truths;
  for (const auto& [scale, season] : {std::pair(1e-3, 7), {1, 12}, {1e6, 24}, {50, 10}}) {
    const Reals shape = Uniform(season, season);
    truths.push_back(Series(330, [&](size_t t) { return scale * (5 + shape[t % shape.size()]); }));
    ASSERT_TRUE(memory.Learn({WithNoise(Head(truths.back(), 300), scale / 10)}).ok());
  }
  double ratios = 0;
  for (const Reals& truth : truths) {
    const Reals seen = WithNoise(Head(truth, 300), truth[0] / 50);
    const auto later = Rows(truth, 1, 300, 30);
    ratios +=
        RmsDifference(Predict(memory, seen, 30), later) / RmsDifference(Continued(seen, 30), later);
  }
  EXPECT_LT(ratios / truths.size(), 1.1);
}

TEST(Forecast, ShortSeriesOfOtherScalesShareAMemory) {
  const auto sales = [](size_t store, size_t count) {
    const double scale = std::pow(1.5, store);
    return Series(count,
                  [&](double t) { return scale * (t / 5 - 3 + std::sin(kTurn * t / 4 + store)); });
  };
  SequenceMemory memory = Create(1);
  std::vector<Reals> seen;
  for (size_t store = 0; store < 30; ++store) {
    seen.push_back(WithNoise(sales(store, 24), std::pow(1.5, store) / 10, store));
    ASSERT_TRUE(memory.Learn({seen.back()}).ok());
  }
  for (size_t store = 0; store < 30; ++store) {
    EXPECT_LT(RmsDifference(Predict(memory, seen[store], 8), Rows(sales(store, 32), 1, 24, 8)),
              std::pow(1.5, store) / 3)
        << store;
  }
}

TEST(Forecast, AnyRowsGiveFiniteAnswers) {
  const Reals kinds = {0, 1, -1, 1e-300, kMaxMagnitude, -kMaxMagnitude, 5e99, NAN};
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Reals draws = Uniform(2 * (10 + seed), seed);
    Reals rows(draws.size());
    for (size_t i = 10; i < rows.size(); ++i) {
      const size_t kind = seed % 2 == 0 ? (draws[i] + 1) * 4 : i % 6 + draws[i] * draws[i] * 1.1;
      rows[i] = kinds[(kind % (2 + seed % 7) + seed / 7) % kinds.size()];
    }
    const SequenceMemory memory = Learned(rows, 2);
    const Forecast forecast = ForecastOf(memory, rows, 40, 99);
    for (const Reals& values : {forecast.rows, forecast.lows, forecast.highs}) {
      ASSERT_TRUE(CountRealRows("rows", values, 2).ok()) << seed;
    }
    ASSERT_TRUE(std::isfinite(ScoreOf(memory, rows, 2).columns()[0].squared_error)) << seed;
    ASSERT_TRUE(Loaded<SequenceMemory>(Config(2), Saved(memory), Pool()).ok()) << seed;
  }
}

}  // namespace
}  // namespace sdm::test::sequences
