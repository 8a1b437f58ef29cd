// A table memory takes no ordering of its rows for a change, and follows a real one.

#include <algorithm>
#include <numeric>

#include "tests/core/table/tables.h"

namespace sdm::table {
namespace {

Table SortedBy(Table table, const std::function<double(size_t row)>& key) {
  std::vector<size_t> order(table.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  for (auto& [name, cells] : table.numbers) {
    const std::vector<double> unsorted = cells;
    for (size_t row = 0; row < cells.size(); ++row) cells[row] = unsorted[order[row]];
  }
  return table;
}

double ShareWithinMargin(const TableMemory& memory, const Table& table) {
  const Predictions predictions = memory.Predict(table.All(), Pool()).value();
  double inside = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    const double error = predictions.values[row] - table.numbers.at("y")[row];
    inside += std::abs(error) <= predictions.margins.at(row);
  }
  return inside / table.rows();
}

void NoisyPlane(RowMaker& row) {
  Plane(row);
  row.Put("noise", row.Normal());
  row.Shift("y", 0.5 * row.Normal());
}

TEST(TableOrder, SortedNumbersTeachAboutAsMuchAsShuffledOnes) {
  const Table table = MakeTable(3000, NoisyPlane);
  const Table fresh = MakeTable(1000, NoisyPlane, 2);
  const double shuffled = Judge(Taught(table), fresh);
  for (const char* column : {"y", "a", "noise"}) {
    for (const double jitter : {0.0, 0.3}) {
      const auto key = [&](size_t row) {
        return table.numbers.at(column)[row] + jitter * Random(4, row).Unit();
      };
      const TableMemory memory = Taught(SortedBy(table, key));
      EXPECT_LT(Judge(memory, fresh), 1.25 * shuffled) << column << jitter;
      EXPECT_NEAR(ShareWithinMargin(memory, fresh), 0.9, 0.08) << column << jitter;
    }
  }
}

TEST(TableOrder, SoDoAFewSortedRows) {
  const Table fresh = MakeTable(300, NoisyPlane, 99);
  for (const size_t rows : {40, 150}) {
    double shuffled = 0;
    double sorted = 0;
    for (uint64_t seed = 0; seed < 8; ++seed) {
      const Table table = MakeTable(rows, NoisyPlane, seed);
      const auto label = [&](size_t row) { return table.numbers.at("y")[row]; };
      shuffled += Judge(Taught(table), fresh);
      sorted += Judge(Taught(SortedBy(table, label)), fresh);
    }
    EXPECT_LT(sorted, 1.5 * shuffled) << rows;
  }
}

TEST(TableOrder, ClassesThatComeInTurnAreAllKept) {
  const auto fill = [](RowMaker& row) {
    Random centre(3, row.Put("y", row.Below(10)));
    for (int i = 0; i < 8; ++i) row.Put(absl::StrCat("x", i), 4 * centre.Unit() + row.Normal());
  };
  const Table table = MakeTable(3000, fill);
  const Table fresh = MakeTable(1000, fill, 2);
  const double shuffled = Judge(Taught(table), fresh);
  for (const int together : {1, 2, 5}) {
    const auto task = [&](size_t row) { return std::floor(table.numbers.at("y")[row] / together); };
    EXPECT_GT(Judge(Taught(SortedBy(table, task)), fresh), shuffled - 0.04) << together;
  }
}

TEST(TableOrder, AColumnOfIdsDoesNotStandForTheLastClass) {
  const auto fill = [](RowMaker& row) {
    row.Put("id", absl::StrCat("id", row.Below(UINT64_MAX)));
    row.Put("y", row.Put("a", row.Normal()) + row.Normal() > 1);
  };
  const Table table = MakeTable(4000, fill);
  const auto label = [&](size_t row) { return table.numbers.at("y")[row]; };
  const Table fresh = MakeTable(1000, fill, 2);
  EXPECT_GT(Judge(Taught(SortedBy(table, label)), fresh), Judge(Taught(table), fresh) - 0.04);
}

TEST(TableOrder, OneGroupOfAnotherScaleLeavesTheOthersAlone) {
  const auto put = [](RowMaker& row, uint64_t shop) {
    row.Put("shop", absl::StrCat("s", shop));
    row.Put("y", (shop == 2 ? 5000 : 10.0 + shop) * (1 + 0.1 * row.Put("promo", row.Normal())));
  };
  const TableMemory memory =
      Taught(MakeTable(3000, [&](RowMaker& row) { put(row, row.index() / 500); }));
  for (const uint64_t shop : {0, 2, 3, 5}) {
    const Table fresh = MakeTable(
        200, [&](RowMaker& row) { put(row, shop); }, 2);
    EXPECT_LT(Judge(memory, fresh), shop == 2 ? 500 : 2) << shop;
    EXPECT_GT(ShareWithinMargin(memory, fresh), 0.6) << shop;
  }
}

TEST(TableOrder, ARunOfWildLabelsDoesNoLastingHarm) {
  const auto wild = [](RowMaker& row) {
    NoisyPlane(row);
    if (row.index() >= 2000 && row.index() < 2050) row.Shift("y", -9999);
  };
  const Table fresh = MakeTable(1000, NoisyPlane, 2);
  for (const Config& config : {Config{}, Config{.label_delay = 0}}) {
    EXPECT_LT(Judge(Taught(MakeTable(2600, wild), config), fresh),
              1.15 * Judge(Taught(MakeTable(2600, NoisyPlane), config), fresh));
  }
}

TEST(TableOrder, ALabelThatBeginsToVaryAfterALongCalmIsLearned) {
  const auto fill = [](RowMaker& row, bool calm) {
    const double a = row.Put("a", row.Normal());
    row.Put("y", calm ? 0 : std::max(8 + 5 * a + row.Normal(), 0.0));
  };
  const Table table = MakeTable(2000, [&](RowMaker& row) { fill(row, row.index() < 1200); });
  const Table fresh = MakeTable(
      500, [&](RowMaker& row) { fill(row, false); }, 2);
  for (const LabelType type : {LabelType::kNumber, LabelType::kAuto}) {
    EXPECT_LT(Judge(Taught(table, {.label_type = type}), fresh), 1.5);  // The mean gives 3.9.
  }
}

TEST(TableOrder, FollowsAStepInTheLabel) {
  const auto fill = [](RowMaker& row, bool stepped) {
    NoisyPlane(row);
    row.Shift("y", stepped ? 50 : 0);
  };
  const Table table = MakeTable(3000, [&](RowMaker& row) { fill(row, row.index() >= 2000); });
  EXPECT_LT(Judge(Taught(table), MakeTable(
                                     500, [&](RowMaker& row) { fill(row, true); }, 2)),
            0.7);
}

TEST(TableOrder, FollowsARuleThatFlipsAndKeepsToIt) {
  const auto fill = [](RowMaker& row, bool flipped) {
    row.Put("y", (row.Put("a", row.Normal()) > 0) != flipped);
  };
  const Table fresh = MakeTable(
      500, [&](RowMaker& row) { fill(row, true); }, 2);
  for (const size_t rows : {3200, 5000, 8000}) {
    const Table table = MakeTable(rows, [&](RowMaker& row) { fill(row, row.index() >= 3000); });
    EXPECT_GT(Judge(Taught(table), fresh), 0.9) << rows;
  }
}

TEST(TableOrder, AGivenDelayDecidesHowFarTheLastLabelsAreTrusted) {
  const Table runs = MakeTable(4000, [](RowMaker& row) {
    row.Put("a", row.Normal());
    row.Put("y", Random(5, row.index() / 20).Below(2));
  });
  const auto log_loss = [&](uint32_t delay) {
    const Score score = Taught(runs, {.label_delay = delay}).learner().scoreboard().total();
    return score.loss / score.rows;
  };
  EXPECT_LT(log_loss(0), 0.45);
  EXPECT_NEAR(log_loss(48), std::log(2), 0.06);
}

TEST(TableScores, AreThoseOfPlainSumsOverAllRowsAndTheLatest) {
  Scoreboard board;
  board.AddClass({}, 0);
  board.AddClass(std::array{1.0}, 1);
  Random random(6, 0);
  std::vector<std::pair<double, bool>> rows;
  for (int i = 0; i < 2500; ++i) {
    const double p = 0.01 + 0.98 * random.Unit();
    rows.emplace_back(p, random.Unit() < (i < 1500 ? 0.5 : p));
    board.AddClass(std::array{1 - p, p}, rows.back().second);
  }
  const auto auc = [](std::span<const std::pair<double, bool>> these) {
    double ordered = 0;
    double pairs = 0;
    for (const auto& [high, is_one] : these) {
      for (const auto& [low, is_other_one] : these) {
        pairs += is_one && !is_other_one;
        ordered += is_one && !is_other_one && high > low;
      }
    }
    return ordered / pairs;
  };
  const auto latest = std::span(rows).last(Scoreboard::kRecentRows);
  EXPECT_NEAR(*board.Auc(), auc(rows), 0.001);
  EXPECT_NEAR(*board.RecentAuc(), auc(latest), 0.001);
  double loss = 0;
  for (const auto& [p, is_one] : latest) loss -= std::log(is_one ? p : 1 - p);
  EXPECT_NEAR(board.Recent().loss, loss, 0.001);
}

}  // namespace
}  // namespace sdm::table
