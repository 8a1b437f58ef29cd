// What a table memory promises about its state.

#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/table/types/checks.h"
#include "tests/core/instruction_sets.h"
#include "tests/core/table/tables.h"

namespace sdm::table {
namespace {

// Every type of column, with gaps, a column that starts late, and classes that keep arriving.
Table Mixed(size_t rows, bool numeric_label) {
  return MakeTable(rows, [numeric_label](RowMaker& row) {
    const double a = row.Normal();
    row.Put("a", row.Below(10) == 0 || row.index() == 0 ? std::nan("") : a);
    row.Put("kind", row.Below(10) == 0 ? "" : absl::StrCat("k", row.Below(1 + row.index() / 4)));
    row.Put("flag", row.Below(2) == 0 ? "true" : "false");
    row.Put("late", row.index() < 40 ? std::nan("") : 1.71e9 + 86400.0 * row.Below(20));
    row.Put("note", absl::StrCat("word", row.Below(30), " and ", a > 0 ? "more" : "less"));
    row.Put("y", numeric_label ? std::round(a * 8) : row.Below(2 + row.index() / 50 % 4));
  });
}

absl::StatusOr<TableMemory> Loaded(const TableMemory& like, absl::string_view bytes,
                                   StateReader::Allowance allowance = {}) {
  StringSource source(bytes);
  StateReader in(source, std::move(allowance));
  return TableMemory::Load(like.schema(), in, kStateVersion);
}

const std::vector<ColumnSpec> kTyped = {
    {"flag", ColumnType::kBoolean}, {"late", ColumnType::kDate}, {"note", ColumnType::kText}};
const std::array<std::pair<Config, bool>, 5> kCases = {
    {{{.columns = kTyped, .locations = 100}, false},
     {{.columns = kTyped, .locations = 64, .label_delay = 30}, false},
     {{.columns = kTyped, .locations = 100}, true},
     {{.rule = RuleKind::kRogers}, false},
     {{.evolve = false}, true}}};

TEST(TableState, DoesNotDependOnBatchesOrRestarts) {
  for (const auto& [config, numeric_label] : kCases) {
    const Table table = Mixed(1100, numeric_label);
    TableMemory memory = MemoryFor(table, config);
    for (size_t row = 0; row < table.rows(); ++row) {
      if (row < 20 || row % 500 == 0) memory = Loaded(memory, Saved(memory)).value();
      const size_t bound = memory.Bytes() + memory.Check(table.Slice(row, 1)).value();
      ASSERT_TRUE(memory.Learn(table.Slice(row, 1)).ok());
      ASSERT_LE(memory.Bytes(), bound);
    }
    EXPECT_TRUE(Saved(memory) == Saved(Taught(table, config)));
    EXPECT_LE(Saved(memory).size(), memory.Bytes());
    const TableMemory empty = MemoryFor(table, config);
    EXPECT_LE(memory.Bytes(), empty.Bytes() + empty.Check(table.All()).value());
  }
}

TEST(TableState, TheScoreIsThatOfPredictingEachRowFirst) {
  const Table table = Mixed(300, true);
  TableMemory memory = MemoryFor(table, {.label_type = LabelType::kNumber});
  double error = 0;
  double baseline_error = 0;
  double sum = 0;
  for (size_t row = 0; row < table.rows(); ++row) {
    const double label = table.numbers.at("y")[row];
    if (const uint64_t learned = memory.labels().rows(); learned > 0) {
      error += std::abs(memory.Predict(table.Slice(row, 1), Pool())->values[0] - label);
      baseline_error += std::abs(sum / learned - label);
    }
    sum += label;
    ASSERT_TRUE(memory.Learn(table.Slice(row, 1)).ok());
  }
  EXPECT_DOUBLE_EQ(memory.learner().scoreboard().total().loss, error);
  EXPECT_NEAR(memory.learner().scoreboard().total().baseline_loss, baseline_error, 1e-9);
}

TEST(TableState, ARefusedBatchChangesNothing) {
  TableMemory memory = Taught(Mixed(200, true));
  const std::string before = Saved(memory);
  const auto refuses = [&](const std::function<void(Table&)>& spoil, absl::string_view cause) {
    Table table = Mixed(2, true);
    table.texts["kind"] = {"new", "newer"};
    spoil(table);
    const absl::Status status = memory.Learn(table.All()).status();
    return absl::IsInvalidArgument(status) && absl::StrContains(status.message(), cause) &&
           memory.Check(table.All()).status() == status && Saved(memory) == before;
  };
  EXPECT_TRUE(refuses([](Table& t) { t.numbers["a"][1] = INFINITY; }, "column \"a\" do not fit"));
  EXPECT_TRUE(refuses([](Table& t) { t.numbers["y"][1] = NAN; }, "is not a number"));
  EXPECT_TRUE(refuses([](Table& t) { t.numbers["y"][1] = 1e30; }, "beyond the limit for labels"));
  EXPECT_TRUE(refuses([](Table& t) { t.texts.erase("flag"); }, "shape"));
  EXPECT_TRUE(refuses([](Table& t) { t = Mixed(8193, true); }, "at most 8192"));
}

TEST(TableState, ALabelOrAColumnThatChangesItsTypeDoesSoAlikeInAnyBatchesAndRestarts) {
  Table table = Mixed(1100, false);
  table.numbers["y"][1050] = 0.5;
  const TableMemory whole = Taught(table, {.locations = 64});
  TableMemory memory = MemoryFor(table, {.locations = 64});
  for (size_t row = 0; row < table.rows(); row += 25) {
    const size_t bound = memory.Bytes() + memory.Check(table.Slice(row, 25)).value();
    ASSERT_TRUE(memory.Learn(table.Slice(row, 25)).ok());
    ASSERT_LE(memory.Bytes(), bound);
    memory = Loaded(memory, Saved(memory)).value();
  }
  ASSERT_TRUE(memory.learner().is_number());
  EXPECT_TRUE(Saved(memory) == Saved(whole));

  Config schema = memory.schema();
  schema.columns[0].type = ColumnType::kCategory;
  Batch batch = table.Slice(0, 2);
  batch.columns[0] = {.names = {"low", "high"}};
  batch.schema = &schema;
  const size_t bound = memory.Bytes() + memory.Check(batch).value();
  ASSERT_TRUE(memory.Learn(batch).ok());
  EXPECT_LE(memory.Bytes(), bound);
  TableMemory restarted = Loaded(memory, Saved(memory)).value();
  ASSERT_TRUE(memory.Learn(batch).ok() && restarted.Learn(batch).ok());
  EXPECT_TRUE(Saved(memory) == Saved(restarted));
  EXPECT_EQ(memory.encoder().fields().back().names.size(), 2);
}

TEST(TableState, RamLevelsOffOnceTheSampleIsFull) {
  const Table table =
      MakeTable(8192, [](RowMaker& row) { row.Put("y", row.Put("a", row.Unit()) > 0.5); });
  TableMemory memory = MemoryFor(table, {.locations = 64, .evolve = false});
  ASSERT_TRUE(memory.Learn(table.Slice(0, 5)).ok());
  EXPECT_LT(memory.Bytes(), 1 << 20);
  for (int i = 0; i < 5; ++i) ASSERT_TRUE(memory.Learn(table.All()).ok());
  EXPECT_EQ(memory.learner().sample().size(), RowSample::kMostCapacity);
  EXPECT_EQ(memory.Check(table.All()).value(), 0);
  TableMemory restarted = Loaded(memory, Saved(memory)).value();
  ASSERT_TRUE(memory.Learn(table.Slice(0, 2000)).ok() &&
              restarted.Learn(table.Slice(0, 2000)).ok());
  EXPECT_TRUE(Saved(memory) == Saved(restarted));
}

TEST(TableState, RememberedRowsExpireOldestFirst) {
  RememberedRows rows;
  const std::vector<std::string> names(64, std::string(kMaxFreeTextBytes, 'x'));
  for (int i = 0; i < 300; ++i) EXPECT_FALSE(rows.Add({.key = absl::StrCat(i), .names = names}));
  EXPECT_LE(rows.Bytes(), RememberedRows::kMostBytes);
  EXPECT_EQ(rows.size() + rows.expired(), 300);
  EXPECT_EQ(rows.Find(absl::StrCat(rows.expired() - 1)), nullptr);
  EXPECT_NE(rows.Find(absl::StrCat(rows.expired())), nullptr);
  EXPECT_TRUE(rows.Add({.key = "299"}));
}

TEST(TableState, ExtremeValuesLeaveAStateThatLoads) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    // Long calm stretches, then jumps across the whole range that is allowed.
    const auto fill = [seed](RowMaker& row) {
      Random stretch(seed, row.index() / (1 + seed * 60));
      const double sign = stretch.Below(3) - 1.0;
      row.Put("a", sign * std::pow(10.0, stretch.Below(400) - 300.0));
      row.Put("b", row.Unit());
      row.Put("y", sign * std::pow(10.0, stretch.Below(70) - 46.0) * (1 + seed % 2 * row.Unit()));
    };
    const Table table = MakeTable(2000, fill, seed);
    const TableMemory memory = Taught(table, {.label_type = LabelType::kNumber, .locations = 64});
    EXPECT_EQ(Loaded(memory, Saved(memory)).status(), absl::OkStatus()) << seed;
  }
}

TEST(TableState, ReadsStopWhenCancelled) {
  const Table table = Mixed(100, false);
  const TableMemory memory = Taught(table);
  EXPECT_TRUE(absl::IsCancelled(memory.Predict(table.All(), Pool(), [] { return true; }).status()));
  EXPECT_TRUE(absl::IsCancelled(memory.Explain(Pool(), [] { return true; }).status()));
}

TEST(TableState, DamagedBytesAreRefusedOrHarmless) {
  const Table table = Mixed(60, false);
  const Table more = Mixed(8, false);
  for (const RuleKind rule : {RuleKind::kGradient, RuleKind::kRogers}) {
    const TableMemory taught = Taught(table, {.columns = kTyped, .rule = rule, .locations = 64});
    const std::string good = Saved(taught);
    const auto no_room = [](size_t bytes) {
      return bytes > 100'000 ? absl::ResourceExhaustedError("full") : absl::OkStatus();
    };
    EXPECT_TRUE(absl::IsResourceExhausted(Loaded(taught, good, no_room).status()));
    Random random(3, 0);
    int refused = 0;
    for (int trial = 0; trial < 800; ++trial) {
      // Most of the structure is near the start.
      const size_t at = random.Below(trial % 2 == 0 ? 6000 : good.size());
      if (trial % 10 == 0) {
        EXPECT_FALSE(Loaded(taught, good.substr(0, at)).ok());
      }
      std::string bytes = good;
      bytes[at] = static_cast<char>(trial % 3 == 0 ? 0x7f : random.Next());
      absl::StatusOr<TableMemory> memory = Loaded(taught, bytes);
      refused += !memory.ok();
      if (!memory.ok() || !memory->Learn(more.All()).ok()) continue;
      EXPECT_TRUE(memory->Predict(more.All(), Pool()).ok());
      if (trial % 100 == 0) {
        EXPECT_TRUE(memory->Explain(Pool()).ok());
      }
    }
    EXPECT_GT(refused, 50);
  }
}

TEST(TableState, IsTheSameOnEveryInstructionSet) {
  const Table table = Mixed(200, false);
  const std::string state = Saved(Taught(table));
  test::ForEachInstructionSet([&] { EXPECT_TRUE(Saved(Taught(table)) == state); });
}

}  // namespace
}  // namespace sdm::table
