// The table memory's kernels against plain loops, on every instruction set.

#include "core/table/learning/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/base/random.h"
#include "core/table/learning/sample_kernels.h"
#include "tests/core/instruction_sets.h"

namespace sdm::table {
namespace {

void OnEverySet(void (*expect)(Random&)) {
  test::ForEachInstructionSet([&] {
    Random random(5, 0);
    expect(random);
  });
}

void ExpectMatchesEqualPlainTests(Random& random) {
  constexpr size_t kFields = 5;
  constexpr size_t kRows = kRowsPerBlockBits;
  const auto value = [&] { return random.Below(9) == 0 ? kMissing : 1.0 * random.Below(6); };
  std::vector<Box> boxes(150);
  for (Box& box : boxes) {
    box.size = random.Below(Box::kMaxBounds + 1);
    for (Bound& bound : std::span(box.bounds).first(box.size)) {
      bound = {static_cast<uint32_t>(random.Below(kFields)), value()};
      bound.high = bound.low + random.Below(5);
    }
  }
  std::vector<std::array<double, kFields>> rows(kRows);
  std::vector<double> columns(kFields * kRows);
  std::vector<double> block(kFields * kBlockRows);
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t field = 0; field < kFields; ++field) {
      columns[field * kRows + row] = rows[row][field] = value();
      if (row < kBlockRows) block[field * kBlockRows + row] = rows[row][field];
    }
  }
  std::array<BlockBits, 3> by_box;
  MatchBoxes(boxes, block.data(), by_box.data());
  for (size_t b = 0; b < boxes.size(); ++b) {
    BlockBits by_row;
    MatchRows(boxes[b], columns.data(), kRows, &by_row);
    for (size_t row = 0; row < kRows; ++row) {
      const uint64_t inside = boxes[b].Contains(rows[row]);
      ASSERT_EQ(by_row[row % kBlockRows] >> (row / kBlockRows) & 1, inside);
      ASSERT_TRUE(row >= kBlockRows || (by_box[b / 64][row] >> (b % 64) & 1) == inside);
    }
  }
}

void ExpectWeightsEqualPlainLoops(Random& random) {
  constexpr uint32_t kLocations = 60;
  const auto draw = [&] {
    PerPace values;
    for (float& value : values) value = static_cast<float>(random.Unit());
    return values;
  };
  for (size_t width = 1; width <= kMostOutputsInBlock; width *= 2) {
    std::vector<PerPace> block(2 * width * kLocations);
    std::ranges::generate(block, draw);
    const PerPace drift = draw(), max_variance = draw();
    std::vector<WeightStep> steps;
    for (size_t output = 0; output < width; output += 3) steps.push_back({output, draw(), draw()});

    std::vector<Selection::Entry> selection;
    std::vector<PerPace> stepped = block, sums(2 * width);
    for (uint32_t location = 0; location < kLocations; location += 3) {
      const auto a = static_cast<float>(random.Unit() * 4 - 2);
      selection.push_back({location, a});
      PerPace* cells = &stepped[2 * width * location];
      for (size_t pace = 0; pace < kPaces; ++pace) {
        for (size_t i = 0; i < 2 * width; ++i)
          sums[i][pace] += cells[i][pace] * (i < width ? a : a * a);
        for (const WeightStep& step : steps) {
          float& variance = cells[width + step.output][pace];
          cells[step.output][pace] += variance * a * step.gain[pace];
          variance += (drift[pace] - variance * variance * step.shrink[pace]) * (a * a);
          variance = std::min(variance, max_variance[pace]);
        }
      }
    }
    std::vector<PerPace> found(2 * width);
    SumWeights(selection, block.data(), width, found.data(), nullptr);
    EXPECT_TRUE(std::equal(sums.begin(), sums.begin() + width, found.begin()));
    SumWeights(selection, block.data(), width, found.data(), &found[width]);
    EXPECT_TRUE(found == sums);
    StepWeights(selection, steps, drift, max_variance, block.data(), width);
    EXPECT_TRUE(block == stepped);
  }
}

void ExpectDistancesEqualPlainLoops(Random& random) {
  constexpr size_t kWidth = 128;
  constexpr size_t kRows = 2 * kSketchGroup;
  std::vector<uint8_t> cue(kWidth), codes(kWidth * kRows), sketches(codes.size());
  for (uint8_t& byte : cue) byte = random.Below(256);
  std::array<int16_t, kRows> expected = {}, by_sketch;
  std::array<uint16_t, kRows> sums = {};
  for (size_t row = 0; row < kRows; ++row) {
    for (size_t i = 0; i < kWidth; ++i) {
      const uint8_t byte = row == 0 ? 255 : random.Below(256);
      codes[row * kWidth + i] = sketches[SketchPlace(row, i, kWidth)] = byte;
      sums[row] += byte;
      expected[row] += std::abs(byte - cue[i]);
    }
  }
  SketchDistances(sketches.data(), sums, cue, by_sketch.data());
  EXPECT_EQ(by_sketch, expected);
  std::array<float, 2> by_code;
  CodeDistances(codes.data(), std::array<uint32_t, 2>{63, 5}, cue, by_code.data());
  EXPECT_EQ(by_code, (std::array<float, 2>{1.0F * expected[63], 1.0F * expected[5]}));
}

void ExpectLeastEqualSorting(Random& random) {
  for (const size_t groups : {1, 3, 150}) {
    for (const int values : {1, 7, 30'000}) {  // The first two give many ties.
      std::vector<int16_t> distances(groups * kSketchGroup, kFarthest);
      std::vector<uint64_t> sorted, found;
      for (size_t row = 0; row < distances.size(); ++row) {
        if (random.Below(8) == 0) continue;
        distances[row] = static_cast<int16_t>(random.Below(values));
        sorted.push_back(Candidate(distances[row], row));
      }
      std::ranges::sort(sorted);
      for (const size_t count : {160, 48, 20, 1}) {
        sorted.resize(std::min(count, sorted.size()));
        FindLeast(distances, count, found);
        EXPECT_EQ(found, sorted);
      }
    }
  }
}

void ExpectSplitsEqualPlainSearch(Random& random) {
  for (size_t bins = 2; bins <= Bins::kMost; bins += 11) {
    const bool ordered = bins % 2 == 1;
    std::vector<Sums> histogram(bins);
    SplitSearch search{.damping = 2, .least_rows = 3};
    for (Sums& bin : histogram) {
      const auto rows = static_cast<float>(random.Below(6));
      search.total += bin = Sums{rows * static_cast<float>(random.Unit() - 0.5), rows / 4, rows, 0};
    }
    std::optional<uint8_t> expected;
    double best = 0;
    Sums side = {};
    for (size_t bin = 0; bin < bins; ++bin) {
      side = ordered ? side + histogram[bin] : histogram[bin];
      const Sums rest = search.total - side;
      const double worth =
          side[0] * side[0] / (side[1] + 2.0) + rest[0] * rest[0] / (rest[1] + 2.0);
      if (side[2] < 3 || rest[2] < 3 || worth <= best) continue;
      best = worth;
      expected = bin;
    }
    const std::optional<uint8_t> found = FindBetterSplit(histogram, ordered, search);
    ASSERT_EQ(found.has_value(), expected.has_value());
    EXPECT_NEAR(search.best, best, 1e-5 * best);
    // Bins that are empty give the same split.
    for (size_t bin = expected.value_or(0); bin < found.value_or(0); ++bin) {
      EXPECT_TRUE(ordered && histogram[bin + 1][2] == 0);
    }
    EXPECT_GE(found, expected);
  }
}

void ExpectEliminationEqualsPlainLoops(Random& random) {
  for (const size_t size : {1, 15, 20, 48}) {
    std::vector<Equation> system(size);
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = i; j < size + 2; ++j) system[i][j] = random.Unit() + (i == j ? size : 0);
    }
    std::vector<Equation> expected = system;
    Eliminate(system, 2);
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = i + 1; j < size; ++j) {
        const float factor = expected[i][j] * (1 / expected[i][i]);
        for (size_t k = j; k < size + 2; ++k) expected[j][k] -= factor * expected[i][k];
      }
      for (size_t k = i; k < size + 2; ++k) ASSERT_EQ(system[i][k], expected[i][k]);
    }
  }
}

void ExpectLeavesEqualPlainDescents(Random& random) {
  for (const size_t fields : {1, 16, 17, 128, 129, 700}) {
    std::vector<uint8_t> bins(fields);
    for (uint8_t& bin : bins) bin = random.Below(Bins::kMost);
    std::vector<Splits> splits(Tree::kMostSplits);
    for (Splits& split : splits) split.node.fill(Splits::kNone);
    std::vector<uint8_t> expected(1 + random.Below(kMostTrees));
    for (size_t tree = 0; tree < expected.size(); ++tree) {
      // Each split is of the node that the row is at, or of that node's sibling.
      for (size_t i = 0, count = random.Below(splits.size() + 1); i < count; ++i) {
        const size_t field = random.Below(fields);
        const size_t low = random.Below(2) * random.Below(Bins::kMost);
        const size_t span = random.Below(Bins::kMost - low);
        const bool is_here = i == 0 || random.Below(3) > 0;
        splits[i].node[tree] = is_here ? expected[tree] : ((expected[tree] - 1) ^ 1) + 1;
        splits[i].field_low_byte[tree] = field % 256;
        splits[i].field_high_byte[tree] = field / 256;
        splits[i].low[tree] = low;
        splits[i].span[tree] = span;
        splits[i].next[tree] = 2 * i + 1;
        if (is_here)
          expected[tree] = 2 * i + (bins[field] >= low && bins[field] <= low + span ? 2 : 1);
      }
    }
    ByTree leaves;
    DescendTrees(splits, expected.size(), bins, leaves);
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), leaves.begin())) << fields;
  }
}

TEST(TableKernels, DescendTrees) { OnEverySet(ExpectLeavesEqualPlainDescents); }
TEST(TableKernels, MatchBoxes) { OnEverySet(ExpectMatchesEqualPlainTests); }
TEST(TableKernels, SumAndStepWeights) { OnEverySet(ExpectWeightsEqualPlainLoops); }
TEST(TableKernels, MeasureDistances) { OnEverySet(ExpectDistancesEqualPlainLoops); }
TEST(TableKernels, FindTheLeast) { OnEverySet(ExpectLeastEqualSorting); }
TEST(TableKernels, FindSplits) { OnEverySet(ExpectSplitsEqualPlainSearch); }
TEST(TableKernels, Eliminate) { OnEverySet(ExpectEliminationEqualsPlainLoops); }

}  // namespace
}  // namespace sdm::table
