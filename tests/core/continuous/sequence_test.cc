#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/continuous/types/real_rows.h"
#include "tests/core/continuous/sequences.h"

namespace sdm::test::sequences {
namespace {

using ::testing::HasSubstr;
using enum ContinuousModelType;

// Learns the first three quarters with defaults, and scores the rest.
double HeldOutError(const Reals& values, size_t width, size_t steps = 1) {
  const size_t quarter = values.size() / width / 4;
  SequenceMemory memory = Create(width);
  EXPECT_TRUE(memory.Learn({Rows(values, width, 0, 3 * quarter)}).ok());
  return ScoreOf(memory, Rows(values, width, 3 * quarter, quarter), steps)
      .Normalized(&Score::Column::squared_error)
      .value();
}

TEST(Sequence, PredictsChaos) {
  EXPECT_LT(HeldOutError(Lorenz(8000), 3), 1e-7);
  EXPECT_LT(HeldOutError(Lorenz(4000), 3, 10), 2e-3);
  EXPECT_LT(HeldOutError(MackeyGlass(4000), 1), 1e-4);
  double x = 0.3;
  EXPECT_LT(HeldOutError(Sample(2000, [&](double) { return Reals{x = 3.9 * x * (1 - x)}; }), 1),
            1e-3);
}

TEST(Sequence, ComesNearTheNoiseOfALinearProcess) {
  const Reals shocks = Uniform(4000, 1);
  double x = 0;
  const Reals values = Sample(4000, [&](size_t i) { return Reals{x = 0.8 * x + shocks[i]}; });
  EXPECT_LT(HeldOutError(values, 1), 1.1 * (1 - 0.8 * 0.8));
  EXPECT_LT(HeldOutError(shocks, 1), 1.03);
}

TEST(Sequence, ColumnsOfNoiseDoNotHideTheOthers) {
  const Reals lorenz = Lorenz(3000), noise = Uniform(3 * 3000, 1);
  const Reals values = Sample(3000, [&](size_t i) {
    return Reals{lorenz[3 * i], lorenz[3 * i + 1], lorenz[3 * i + 2],
                 noise[3 * i],  noise[3 * i + 1],  noise[3 * i + 2]};
  });
  SequenceMemory memory = Create(6);
  ASSERT_TRUE(memory.Learn({Rows(values, 6, 0, 2500)}).ok());
  const Score::Column z = ScoreOf(memory, Rows(values, 6, 2500, 500), 5).columns()[2];
  EXPECT_LT(z.squared_error / z.squared_deviation, 0.003);
}

TEST(Sequence, ContinuesANoisyTrendWithSeasons) {
  const Reals truth =
      Sample(288, [](double t) { return Reals{t / 50 + std::sin(kTurn * t / 12)}; });
  const Reals seen = WithNoise(Reals(truth.begin(), truth.begin() + 240), 0.08);
  SequenceMemory memory = Create(1, 12);
  ASSERT_TRUE(memory.Learn({seen}).ok());
  EXPECT_LT(RmsDifference(Predict(memory, seen, 48), Rows(truth, 1, 240, 48)), 0.1);
}

TEST(Sequence, ALinearSystemLeavesWhatItHasSeen) {
  const Reals truth =
      Sample(400, [](double t) { return Reals{std::exp(-t / 200) * std::sin(t / 4)}; });
  const Reals seen = WithNoise(Reals(truth.begin(), truth.begin() + 150), 1e-6);
  SequenceMemory memory = Create(1);
  ASSERT_TRUE(memory.Learn({seen}).ok());
  EXPECT_LT(RmsDifference(Predict(memory, seen, 250), Rows(truth, 1, 150, 250)), 1e-4);
}

Reals Eight(double t) {
  const double scale = 1 / (1 + std::pow(std::sin(t), 2));
  return {scale * std::cos(t), scale * std::sin(t) * std::cos(t)};
}

Reals Flower(double t) {
  const double radius = 0.6 + 0.3 * std::cos(5 * t);
  return {radius * std::cos(t), radius * std::sin(t)};
}

TEST(Sequence, CrossingCurvesKeepTheirOwnPathsFromNoisyCuesBetweenSamples) {
  constexpr double kStep = kTurn / 97.3;
  SequenceMemory memory = Create(2);
  for (const auto curve : {Eight, Flower}) {
    ASSERT_TRUE(memory.Learn({Sample(300, [&](double i) { return curve(i * kStep); })}).ok());
  }
  for (const auto curve : {Eight, Flower}) {
    const Reals truth = Sample(204, [&](double i) { return curve((i + 7.4) * kStep); });
    const Reals cue = WithNoise(Reals(truth.begin(), truth.begin() + 8), 0.005);
    EXPECT_LT(RmsDifference(Predict(memory, cue, 200), Rows(truth, 2, 4, 200)), 0.05);
  }
}

class SequenceOfEitherModel : public testing::TestWithParam<ContinuousModelType> {};
INSTANTIATE_TEST_SUITE_P(, SequenceOfEitherModel, testing::Values(kLinear, kPaper));

TEST_P(SequenceOfEitherModel, LivePiecesEqualAWholeRecording) {
  const Reals values = Lorenz(700);
  SequenceMemory whole = Create(3, 0, {.model = GetParam(), .locations = 200});
  SequenceMemory live = Create(3, 0, {.model = GetParam(), .locations = 200});
  EXPECT_EQ(whole.Learn({values}).value(), 696);
  for (size_t first = 0, count = 0; first < 700; first += count++) {
    count = std::min(count, 700 - first);
    ASSERT_TRUE(live.Learn({Rows(values, 3, first, count), "live", first}).ok());
    live = Loaded<SequenceMemory>(Config(3, 0, {.model = GetParam(), .locations = 200}),
                                  Saved(live), Pool())
               .value();
  }
  Rollout rollout = live.StartFromRecording("live").value();
  EXPECT_EQ(live.Continue(rollout, 20)->rows, Predict(whole, values, 20));
  ASSERT_TRUE(live.Learn({.recording = "live", .ends_recording = true}).ok());
  EXPECT_TRUE(Saved(live) == Saved(whole));
}

TEST_P(SequenceOfEitherModel, RolloutsAndScoresGoOnAcrossCalls) {
  const Reals values = Lorenz(600);
  SequenceMemory memory = Create(3, 4, {.model = GetParam()});
  ASSERT_TRUE(memory.Learn({Rows(values, 3, 0, 500)}).ok());

  Rollout rollout = memory.Start(values).value();
  Score score = Score::Start(memory, 3).value();
  Reals predicted;
  for (size_t first = 500; first < 600; first += 2) {
    std::ranges::copy(memory.Continue(rollout, 2)->rows, std::back_inserter(predicted));
    ASSERT_TRUE(score.Add(memory, Rows(values, 3, first, 2)).ok());
    const std::string saved = Saved(rollout) + Saved(score);
    StringSource source(saved);
    StateReader reader(source);
    rollout = Rollout::Load(reader, 4, memory.cue_rows(), 3);
    score = Score::Start(memory, 3).value();
    score.Load(reader);
    ASSERT_TRUE(reader.ok());
  }
  EXPECT_EQ(predicted, Predict(memory, values, 100));
  EXPECT_TRUE(Saved(score) == Saved(ScoreOf(memory, Rows(values, 3, 500, 100), 3)));

  double error = 0, last_value_error = 0;
  for (size_t row = 506; row < 600; ++row) {
    error += std::pow(Predict(memory, Rows(values, 3, row - 6, 4), 3)[6] - values[3 * row], 2);
    last_value_error += std::pow(values[3 * (row - 3)] - values[3 * row], 2);
  }
  EXPECT_EQ(score.rows(), 94);
  EXPECT_DOUBLE_EQ(score.columns()[0].squared_error, error);
  EXPECT_DOUBLE_EQ(score.columns()[0].squared_error_of_last_value, last_value_error);
}

TEST_P(SequenceOfEitherModel, RolloutsStayBounded) {
  const Reals growth = Sample(50, [](double t) { return Reals{std::pow(1.2, t), -7}; });
  SequenceMemory memory = Create(2, 0, {.model = GetParam()});
  ASSERT_TRUE(memory.Learn({growth}).ok());
  const Reals rows = Predict(memory, growth, 5000);
  for (size_t i = 0; i < rows.size(); i += 2) {
    ASSERT_LE(std::abs(rows[i]), 2 * growth[98]);
    ASSERT_EQ(rows[i + 1], -7);
  }
  EXPECT_TRUE(CountRealRows("rows", Predict(memory, Reals(8, kMaxMagnitude), 100), 2).ok());
}

TEST_P(SequenceOfEitherModel, SurvivesDamagedState) {
  const Reals values = Lorenz(40);
  SequenceConfig config = Config(3, 2, {.model = GetParam(), .locations = 8});
  config.chooses_history = true;
  SequenceMemory memory = SequenceMemory::Create(config, Pool()).value();
  ASSERT_TRUE(memory.Learn({values, "open"}).ok());
  const std::string saved = Saved(memory);
  const auto allowance = [](size_t bytes) {
    return bytes < (1 << 24) ? absl::OkStatus() : absl::ResourceExhaustedError("too large");
  };
  size_t loaded = 0;
  for (size_t at = 0; at < saved.size(); ++at) {
    ASSERT_FALSE(Loaded<SequenceMemory>(config, saved.substr(0, at), Pool(), allowance).ok());
    std::string damaged = saved;
    damaged.replace(at, 2, at % 3 == 0 ? "\xff\x7f" : at % 3 == 1 ? "\xff\xff" : "\x01\x60");
    auto restored = Loaded<SequenceMemory>(config, damaged, Pool(), allowance);
    if (!restored.ok()) continue;
    ++loaded;
    ASSERT_TRUE(restored->Learn({Rows(values, 3, 0, 6), "open"}).ok()) << at;
    ASSERT_TRUE(CountRealRows("rows", Predict(*restored, values, 3), 3).ok()) << at;
  }
  EXPECT_GT(loaded, 0);
}

TEST(Sequence, PaperModelKeepsARecordingWhenALaterOneWidensTheRange) {
  const auto circle = [](double centre) {
    return Sample(2000, [=](double i) { return Reals{centre + std::cos(i / 5), std::sin(i / 5)}; });
  };
  SequenceMemory memory = Create(2, 0, {.model = kPaper});
  ASSERT_TRUE(memory.Learn({.rows = circle(100), .temperature = {{0.5, 0.005, 1000}}}).ok());
  const Reals data = memory.Locations(0, 100).data;
  ASSERT_TRUE(memory.Learn({Reals{103, 2}, "wider"}).ok());
  EXPECT_LT(RmsDifference(memory.Locations(0, 100).data, data), 1e-9);
  EXPECT_LT(ScoreOf(memory, circle(100)).Normalized(&Score::Column::squared_error), 0.1);
}

TEST(Sequence, NeverJoinsRecordings) {
  SequenceMemory memory = Create(1, 2);
  EXPECT_EQ(memory.Learn({Reals{1, 2, 3}}).value(), 1);
  EXPECT_EQ(memory.Learn({Reals{10}, "a"}).value(), 0);
  EXPECT_EQ(memory.Learn({Reals{20, 21}, "b"}).value(), 0);
  EXPECT_EQ(memory.Learn({Reals{11, 12}, "a", 1, true}).value(), 1);
  EXPECT_EQ(memory.Learn({Reals{22}, "b"}).value(), 1);
  EXPECT_EQ(memory.Learn({Reals{30, 31, 32}, "a"}).value(), 1);
  EXPECT_EQ(memory.Learn({Reals{40, 41, 42}, "b", 0}).value(), 1);
  const LocationRows locations = memory.Locations(0, 100);
  EXPECT_EQ(locations.addresses, (Reals{1, 2, 10, 11, 20, 21, 30, 31, 40, 41}));
  EXPECT_EQ(locations.data, (Reals{3, 12, 22, 32, 42}));
  EXPECT_EQ(memory.recordings(), 5);
}

TEST(Sequence, RefusesOneOpenRecordingTooManyAndLosesNone) {
  SequenceMemory memory = Create(1, 1);
  for (size_t i = 0; i < OpenRecordings::kMaxOpen; ++i) {
    const size_t before = memory.Bytes();
    ASSERT_TRUE(memory.Learn({Reals{1}, absl::StrCat(i)}).ok());
    ASSERT_LE(memory.Bytes(), before + memory.GrowthBytes(1));
  }
  EXPECT_THAT(memory.Learn({Reals{1}, "more"}).status().ToString(), HasSubstr("65536 recordings"));
  EXPECT_EQ(memory.Learn({Reals{2}, "0", 1, true}).value(), 1);
  EXPECT_TRUE(memory.Learn({Reals{1}, "more"}).ok());
}

TEST(Sequence, RefusesBadInputAndChangesNothing) {
  SequenceMemory memory = Create(2);
  ASSERT_TRUE(memory.Learn({Uniform(20, 1), "a"}).ok());
  const std::string before = Saved(memory);
  const auto refusal = [&](const Piece& piece) { return memory.Learn(piece).status().ToString(); };
  EXPECT_THAT(refusal({Reals(8)}), HasSubstr("more than its history of 4"));
  EXPECT_THAT(refusal({Reals{0, 0, INFINITY, 0}, "a"}), HasSubstr("row 1, column 0"));
  EXPECT_THAT(refusal({Reals(2), "a", 9}), HasSubstr("goes on at row 10"));
  EXPECT_THAT(refusal({Reals(2), std::string(200, 'x')}), HasSubstr("200 bytes"));
  EXPECT_TRUE(Saved(memory) == before);
  EXPECT_THAT(memory.Start(Reals(6)).status().ToString(), HasSubstr("needs the last 4"));
  EXPECT_FALSE(Score::Start(memory, 0).ok());
  EXPECT_THAT((SequenceConfig{{"x", "x"}}.Resolve().ToString()), HasSubstr("\"x\" twice"));
  EXPECT_THAT((SequenceConfig{{"x"}, 257}.Resolve().ToString()), HasSubstr("from 1 to 256"));
}

}  // namespace
}  // namespace sdm::test::sequences
