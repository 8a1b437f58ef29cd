#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/continuous/continuous_memory.h"
#include "core/continuous/linear/address_index.h"
#include "core/continuous/types/real_rows.h"
#include "tests/core/continuous/signals.h"
#include "tests/core/instruction_sets.h"

namespace sdm::test {
namespace {

using ::testing::HasSubstr;
using enum ContinuousModelType;

ThreadPool& Pool() {
  static ThreadPool pool(3);
  return pool;
}

ContinuousMemory Create(const ContinuousConfig& config, ThreadPool& pool = Pool()) {
  return ContinuousMemory::Create(config, pool).value();
}

Reals Map(const Reals& addresses, size_t width, const std::function<Reals(const double*)>& f) {
  return Sample(addresses.size() / width, [&](size_t row) { return f(&addresses[row * width]); });
}

// Equations 1 to 5 of the paper, a line each.
struct PaperReference {
  Reals Probabilities(std::span<const double> p, double lambda) const {
    Reals shares(n.size());
    for (size_t j = 0; j < n.size(); ++j) {
      for (size_t i = 0; i < p.size(); ++i) shares[j] += std::pow(w[j * p.size() + i] - p[i], 2);
    }
    const double least = std::ranges::min(shares);
    for (double& share : shares) share = std::exp(-(share - least) / lambda);
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= total;
    return shares;
  }

  void Write(std::span<const double> p, std::span<const double> data, double lambda, double beta) {
    const Reals shares = Probabilities(p, lambda);
    for (size_t j = 0; j < n.size(); ++j) {
      double* w_j = &w[j * p.size()];
      double* m_j = &m[j * data.size()];
      for (size_t i = 0; i < p.size(); ++i) w_j[i] += shares[j] / n[j] * (p[i] - w_j[i]);
      n[j] += shares[j];
      for (size_t i = 0; i < data.size(); ++i) m_j[i] += beta * shares[j] * (data[i] - m_j[i]);
    }
  }

  Reals Read(std::span<const double> p, double lambda) const {
    const Reals shares = Probabilities(p, lambda);
    Reals output(m.size() / n.size());
    for (size_t i = 0; i < m.size(); ++i)
      output[i % output.size()] += shares[i / output.size()] * m[i];
    return output;
  }

  Reals w, m, n;
};

void ExpectPaperEqualsReference(size_t locations, size_t width, size_t data_width) {
  constexpr size_t kRows = 40;
  ContinuousMemory memory = Create({kPaper, width, data_width, locations, false, width, 0.3});
  PaperReference reference{memory.Locations(0, locations).addresses, Reals(locations * data_width),
                           Reals(locations, 1)};
  ASSERT_TRUE(memory.Write({.temperature = TemperatureSchedule{2, 0.02, 30}}).ok());
  const auto lambda = [](size_t row) { return 2 * std::pow(0.01, std::min(1.0, row / 30.0)); };
  for (size_t row = 0; row < kRows; ++row) {
    const Reals p = Uniform(width, row), data = Uniform(data_width, 100 + row);
    ASSERT_TRUE(memory.Write({p, data}).ok());
    reference.Write(p, data, lambda(row), 0.3);

    LocationRows state = memory.Locations(0, locations);
    for (double& count : state.counts) ++count;
    ASSERT_LT(RmsDifference(state.addresses, reference.w), 1e-12) << row;
    ASSERT_LT(RmsDifference(state.data, reference.m), 1e-12) << row;
    ASSERT_LT(RmsDifference(state.counts, reference.n), 1e-12) << row;
    const Reals query = Uniform(width, 200 + row);
    ASSERT_LT(RmsDifference(memory.Read(query)->data, reference.Read(query, lambda(row + 1))),
              1e-12);
  }
}

TEST(PaperModel, EqualsThePlainEquationsAfterEveryStep) {
  ForEachInstructionSet([] {
    ExpectPaperEqualsReference(100, 8, 2);
    ExpectPaperEqualsReference(3, 1, 1);
    ExpectPaperEqualsReference(1037, 5, 3);
  });
}

TEST(PaperModel, StartsUniformlyInTheUnitCube) {
  const Reals w = Create({kPaper, 8, 1, 1000}).Locations(0, 1000).addresses;
  EXPECT_NEAR(std::ranges::min(w), -0.995, 0.005);
  EXPECT_NEAR(std::ranges::max(w), 0.995, 0.005);
  EXPECT_NEAR(RmsDifference(w, Reals(w.size())), std::sqrt(1.0 / 3), 0.01);
  EXPECT_NE(w, Create({kPaper, 8, 1, 1000, false, 1}).Locations(0, 1000).addresses);
}

void ExpectIndexEqualsSorting(size_t size, size_t width) {
  // Small whole numbers make every distance exact, and many of them equal.
  const auto point = [&](size_t seed) {
    std::vector<float> rounded;
    for (const double value : Uniform(width, seed)) rounded.push_back(std::round(4 * value));
    return rounded;
  };
  AddressIndex index(width, size, Pool());
  const std::vector<float> query = point(size);
  std::vector<Neighbour> all;
  for (uint32_t i = 0; i < size; ++i) {
    const std::vector<float> address = point(i);
    index.Set(i, address);
    all.push_back({0, i});
    for (size_t k = 0; k < width; ++k)
      all[i].squared_distance += std::pow(address[k] - query[k], 2);
  }
  std::ranges::sort(all);
  for (const size_t count : {1, 2, 32, 64}) {
    EXPECT_TRUE(std::ranges::equal(index.Nearest(query, count),
                                   std::span(all).first(std::min(count, size))));
  }
}

TEST(AddressIndex, FindsWhatSortingFinds) {
  ForEachInstructionSet([] {
    for (const size_t size : {1, 31, 64, 65, 1000}) {
      for (const size_t width : {1, 7, 33}) ExpectIndexEqualsSorting(size, width);
    }
    ExpectIndexEqualsSorting(9001, 190);  // Three shards.
  });
}

Reals Bumps(const double* x) { return {std::sin(3 * x[0]) * x[1], x[0] * x[0] - x[1]}; }

TEST(LinearModel, InterpolatesASmoothFunctionAndKeepsWhatWasWritten) {
  ForEachInstructionSet([] {
    const Reals addresses = Uniform(2 * 1500, 1), queries = Uniform(2 * 200, 2);
    ContinuousMemory memory = Create({kLinear, 2, 2});
    ASSERT_TRUE(memory.Write({addresses, Map(addresses, 2, Bumps)}).ok());
    EXPECT_LT(RmsDifference(memory.Read(queries)->data, Map(queries, 2, Bumps)), 0.005);
    EXPECT_EQ(memory.Read(addresses)->data, Map(addresses, 2, Bumps));
  });
}

TEST(LinearModel, RecoversAnAffineMapAtAnyWidth) {
  for (const size_t width : {1, 5, 31, 33, 248}) {
    const Reals slopes = Uniform(width, 3);
    const auto map = [&](const double* x) {
      return Reals{std::inner_product(slopes.begin(), slopes.end(), x, 7.0)};
    };
    const Reals addresses = Uniform(width * 1000, 1), queries = Uniform(width * 20, 2);
    ContinuousMemory memory = Create({kLinear, width, 1});
    ASSERT_TRUE(memory.Write({addresses, Map(addresses, width, map)}).ok());
    EXPECT_LT(RmsDifference(memory.Read(queries)->data, Map(queries, width, map)), 1e-6) << width;
  }
}

TEST(LinearModel, AveragesNoiseAndMakesRoomForLateRows) {
  const Reals early = Uniform(2 * 20'000, 1), queries = Uniform(2 * 200, 2);
  ContinuousMemory memory = Create({kLinear, 2, 2, 300});
  ASSERT_TRUE(memory.Write({early, WithNoise(Map(early, 2, Bumps), 0.2, 9)}).ok());
  const Reals late = Sample(40, [](double i) { return Reals{2 + i / 20, 2}; });
  EXPECT_GT(RmsDifference(memory.Read(late)->data, Map(late, 2, Bumps)), 2);
  ASSERT_TRUE(memory.Write({late, Map(late, 2, Bumps)}).ok());
  EXPECT_EQ(memory.locations_used(), 300);
  const Reals counts = memory.Locations(0, 300).counts;
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), 0.0), 20'040);
  // The noise alone is 0.115.
  EXPECT_LT(RmsDifference(memory.Read(queries)->data, Map(queries, 2, Bumps)), 0.03);
  EXPECT_LT(RmsDifference(memory.Read(late)->data, Map(late, 2, Bumps)), 0.25);
}

TEST(LinearModel, AnswersAlikeInAnyUnits) {
  const auto in_units = [](const double* x) { return Reals{1e9 + 1e3 * x[0], 1e-40 * x[1]}; };
  const Reals addresses = Uniform(2 * 500, 1), queries = Uniform(2 * 100, 2);
  const Reals data = Map(addresses, 2, Bumps);
  ContinuousMemory plain = Create({kLinear, 2, 2}), odd = Create({kLinear, 2, 2});
  ASSERT_TRUE(plain.Write({addresses, data}).ok());
  ASSERT_TRUE(odd.Write({Map(addresses, 2, in_units), Map(data, 2, in_units)}).ok());
  const Reals answers = Map(odd.Read(Map(queries, 2, in_units))->data, 2, [](const double* y) {
    return Reals{(y[0] - 1e9) / 1e3, y[1] / 1e-40};
  });
  EXPECT_LT(RmsDifference(answers, plain.Read(queries)->data), 1e-6);
}

class EitherModel : public testing::TestWithParam<ContinuousModelType> {};
INSTANTIATE_TEST_SUITE_P(, EitherModel, testing::Values(kLinear, kPaper));

TEST_P(EitherModel, StateIgnoresBatchesThreadsAndReloads) {
  // The second is large enough to be sharded.
  for (const auto& [width, locations, rows] :
       {std::array<size_t, 3>{3, 50, 1500}, {900, 1250, 1300}}) {
    const ContinuousConfig config{GetParam(), width, 2, locations};
    const Reals addresses = Uniform(width * rows, 1), data = Uniform(2 * rows, 2);
    ThreadPool one_thread(1);
    ContinuousMemory steady = Create(config, one_thread), broken = Create(config);
    const auto write = [&](ContinuousMemory& memory, size_t first, size_t count) {
      ASSERT_TRUE(memory
                      .Write({std::span(addresses).subspan(first * width, count * width),
                              std::span(data).subspan(first * 2, count * 2)})
                      .ok());
    };
    for (size_t first = 0; first < rows; first += 100) write(steady, first, 100);
    for (size_t first = 0, count = 1; first < rows; first += count, count = 2 * count + 1) {
      write(broken, first, std::min(count, rows - first));
      broken = Loaded<ContinuousMemory>(broken.config(), Saved(broken), Pool()).value();
    }
    EXPECT_TRUE(Saved(steady) == Saved(broken));
    EXPECT_LE(Saved(steady).size(), steady.Bytes() + 200);
    const Reals queries = Uniform(width * 30, 3);
    const Reals answers = steady.Read(queries)->data;
    EXPECT_EQ(broken.Read(queries)->data, answers);
    EXPECT_EQ(broken.Read(std::span(queries).last(width))->data,
              Reals(answers.end() - 2, answers.end()));
  }
}

TEST_P(EitherModel, DistanceTellsLearnedFromFar) {
  const Reals ring = Sample(3000, [](double i) { return Reals{std::cos(i), std::sin(i), 0.5}; });
  ContinuousMemory memory = Create({GetParam(), 3, 3, 100});
  ContinuousBatch batch{ring, ring};
  if (GetParam() == kPaper) batch.temperature = {0.05, 0.05};
  ASSERT_TRUE(memory.Write(batch).ok());
  // On the ring, at its centre, far off, and off in the constant column alone.
  const Reals distances = memory.Read(Reals{1, 0, 0.5, 0, 0, 0.5, 50, 0, 0.5, 1, 0, 9})->distances;
  EXPECT_LT(distances[0], 0.1);
  EXPECT_GT(distances[1], 0.2);
  EXPECT_GT(distances[2], 20);
  EXPECT_GT(distances[3], 4);
}

TEST_P(EitherModel, ExtremeValuesGiveFiniteAnswers) {
  const Reals extremes = {0,      1,     -1,   5e-324,        1e-200,
                          1e-139, 1e-30, 1e30, kMaxMagnitude, -kMaxMagnitude};
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, 1);
    const size_t kinds = 1 + random.Below(extremes.size());
    const auto draw = [&](size_t count) {
      return Sample(count, [&](double) { return Reals{extremes[random.Below(kinds)]}; });
    };
    ContinuousMemory memory = Create({GetParam(), 4, 2, 20, seed % 2 == 0});
    if (GetParam() == kPaper) {
      const double temperature = seed % 3 == 0 ? kMaxMagnitude : 5e-324;
      ASSERT_TRUE(
          memory.Write({.temperature = TemperatureSchedule{temperature, temperature}}).ok());
    }
    const size_t rows = 1 + seed * 3;
    ASSERT_TRUE(memory.Write({draw(4 * rows), draw(2 * rows)}).ok());
    Reals queries = draw(4 * 20);
    queries[0] = kMaxMagnitude;
    const ContinuousRecall recall = memory.Read(queries).value();
    EXPECT_TRUE(CountRealRows("data", recall.data, 2).ok()) << seed;
    for (const double distance : recall.distances) EXPECT_TRUE(std::isfinite(distance)) << seed;
    EXPECT_TRUE(Loaded<ContinuousMemory>(memory.config(), Saved(memory), Pool()).ok()) << seed;
  }
}

TEST_P(EitherModel, RefusesBadBatchesWhole) {
  ContinuousMemory memory = Create({GetParam(), 2, 1});
  EXPECT_TRUE(absl::IsFailedPrecondition(memory.Read(Reals{0, 0}).status()));
  const std::string before = Saved(memory);
  const auto refusal = [&](const ContinuousBatch& batch) { return memory.Write(batch).ToString(); };
  const double nan = std::nan(""), infinity = std::numeric_limits<double>::infinity();
  EXPECT_THAT(refusal({Reals{0, 0, 1, nan}, Reals{0, 0}}), HasSubstr("nan in row 1, column 1"));
  EXPECT_THAT(refusal({Reals{0, 0}, Reals{-infinity}}), HasSubstr("data has -inf in row 0"));
  EXPECT_THAT(refusal({Reals{0, 0, 0}, Reals{0}}), HasSubstr("whole number of rows of 2"));
  EXPECT_THAT(refusal({Reals{0, 0}, Reals{0, 0}}), HasSubstr("1 rows and data has 2"));
  EXPECT_THAT(refusal({Reals{0, 0}, Reals{0}, TemperatureSchedule{0, 0}}),
              HasSubstr("temperature"));
  const size_t too_many = memory.max_batch_rows() + 1;
  EXPECT_THAT(refusal({Reals(2 * too_many), Reals(too_many)}), HasSubstr("in parts"));
  EXPECT_TRUE(Saved(memory) == before);

  ASSERT_TRUE(memory.Write({Reals{0, 0}, Reals{1}}).ok());
  EXPECT_TRUE(absl::IsCancelled(memory.Read(Reals{0, 0}, [] { return true; }).status()));
}

TEST(ContinuousConfig, NamesWhatIsOutOfRange) {
  const auto refusal = [](ContinuousConfig config) { return config.Resolve().ToString(); };
  EXPECT_THAT(refusal({kLinear, 0, 1}), HasSubstr("address_width is 0"));
  EXPECT_THAT(refusal({kLinear, 1, 5000}), HasSubstr("data_width is 5000"));
  EXPECT_THAT(refusal({kLinear, 4000, 96, 40'000}), HasSubstr("from 2 to 32768"));
  EXPECT_THAT(refusal({kPaper, 1, 1, 0, false, 0, 1.5}), HasSubstr("gain is 1.5"));
}

TEST(Continuous, AWildValueAnywhereDoesNoLastingHarm) {
  const auto surface = [](const double* p) { return Reals{std::sin(2 * p[0]) * p[1]}; };
  const Reals addresses = Uniform(2000, 1), data = Map(addresses, 2, surface);
  const Reals queries = Uniform(2000, 2);
  for (const size_t locations : {4096, 200}) {
    const auto learned = [&](const Reals& at, const Reals& what) {
      ContinuousMemory memory =
          Create({.address_width = 2, .data_width = 1, .locations = locations});
      EXPECT_TRUE(memory.Write({at, what}).ok());
      return memory;
    };
    const auto error = [&](const ContinuousMemory& memory) {
      return RmsDifference(memory.Read(queries)->data, Map(queries, 2, surface));
    };
    const double clean = error(learned(addresses, data));
    for (const size_t row : {0, 20, 100, 999}) {
      for (const bool in_address : {false, true}) {
        Reals at = addresses, what = data;
        (in_address ? at[2 * row] : what[row]) = -9999;
        const ContinuousMemory memory = learned(at, what);
        EXPECT_EQ(memory.wild_rows(), 1);
        EXPECT_LT(error(memory), 1.1 * clean) << locations << " " << row << " " << in_address;
        if (locations < data.size()) continue;
        EXPECT_EQ(memory.Read(std::span(at).subspan(2 * row, 2))->data, Reals{what[row]});
      }
    }
  }
}

TEST(Continuous, ValuesThatKeepComingAreNotWild) {
  const auto plane = [](const double* p) { return Reals{p[0] + 2 * p[1]}; };
  Reals addresses = Uniform(800, 1), queries = Uniform(100, 2);
  for (size_t i = 400; i < addresses.size(); ++i) addresses[i] += 500;
  for (double& value : queries) value += 500;
  ContinuousMemory memory = Create({.address_width = 2, .data_width = 1, .locations = 100});
  ASSERT_TRUE(memory.Write({addresses, Map(addresses, 2, plane)}).ok());
  EXPECT_EQ(memory.wild_rows(), 0);
  EXPECT_LT(RmsDifference(memory.Read(queries)->data, Map(queries, 2, plane)), 1e-3);
}

}  // namespace
}  // namespace sdm::test
