// What a table memory learns. Each bound is set by what the table's own formula allows.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "tests/core/table/tables.h"

namespace sdm::table {
namespace {

using Fill = std::function<void(RowMaker&)>;
constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();

double HeldOut(size_t rows, const Fill& fill, const Config& config = {}) {
  return Judge(Taught(MakeTable(rows, fill), config), MakeTable(1000, fill, 2));
}

void AddNoise(RowMaker& row, int columns) {
  for (int i = 0; i < columns; ++i) row.Put(absl::StrCat("noise", i), row.Normal());
}

void Xor(RowMaker& row) {
  const bool a = row.Put("a", row.Normal()) > 0;
  row.Put("y", a != (row.Put("b", row.Normal()) > 0));
  AddNoise(row, 12);
}

TEST(TableLearning, EvolvingFindsAnInteractionAmongNoise) {
  const double evolved = HeldOut(3000, Xor);
  EXPECT_GT(evolved, 0.97);
  EXPECT_LT(1 - evolved, (1 - HeldOut(3000, Xor, {.evolve = false})) / 2);
}

TEST(TableLearning, RogersRuleLearnsClasses) {
  EXPECT_GT(HeldOut(2000, Disc, {.rule = RuleKind::kRogers}), 0.9);
  EXPECT_GT(HeldOut(2000, Disc, {.rule = RuleKind::kRogers, .evolve = false}), 0.9);
}

TEST(TableLearning, ScalesOffsetsAndOutliersDoNotMatter) {
  for (const double scale : {1e-12, 1e12}) {
    const auto fill = [scale](RowMaker& row, bool with_outliers) {
      const double a = row.Normal();
      const double b = row.Normal();
      row.Put("a", with_outliers && row.index() % 300 == 1 ? -1e30 : 1.7e12 + a);
      row.Put("b", b * 1e-40);
      const bool wild = with_outliers && row.index() % 400 == 0;
      row.Put("y", scale * (wild ? 1e9 : 1e7 + 3 * a - 2 * b + 0.1 * row.Normal()));
    };
    const TableMemory memory = Taught(MakeTable(3000, [&](RowMaker& row) { fill(row, true); }));
    const Table clean = MakeTable(
        1000, [&](RowMaker& row) { fill(row, false); }, 2);
    EXPECT_LT(Judge(memory, clean) / scale, 0.3) << scale;  // The mean alone gives 2.9.
  }
}

TEST(TableLearning, LearnsManyCategoriesBesideAnId) {
  const auto fill = [](RowMaker& row) {
    const uint64_t shop = row.Below(300);
    row.Put("shop", absl::StrCat("shop ", shop));
    row.Put("id", absl::StrCat("id-", row.Below(UINT64_MAX)));
    row.Put("y", Random(7, shop).Below(3));
  };
  EXPECT_GT(HeldOut(3000, fill), 0.97);
}

TEST(TableLearning, IdsPastTheDictionaryAreStillLearned) {
  constexpr size_t kLate = 200;
  const auto put = [](RowMaker& row, uint64_t id) {
    row.Put("id", absl::StrCat(id % 2 == 0 ? "" : std::string(300, 'x'), "id", id));
    row.Put("y", Random(7, id).Below(2));
  };
  const auto late = [&](RowMaker& row) { put(row, 100'000 + row.Below(kLate)); };
  const Table first =
      MakeTable(kMaxCategoriesPerColumn, [&](RowMaker& row) { put(row, 2 * row.index()); });
  TableMemory memory = Taught(first, {.locations = 64});
  ASSERT_TRUE(memory.Learn(MakeTable(10 * kLate, late).All()).ok());
  EXPECT_EQ(memory.encoder().fields()[0].names.size(), kMaxCategoriesPerColumn);
  EXPECT_GT(Judge(memory, MakeTable(500, late, 2)), 0.98);
}

TEST(TableLearning, WordsAndNumbersAddUp) {
  const auto fill = [](RowMaker& row) {
    const bool is_large = row.Below(2) == 0;
    row.Put("note",
            absl::StrCat("w", row.Below(500), is_large ? " large w" : " w", row.Below(500)));
    row.Put("y", 100 + 10 * is_large + 3 * row.Put("a", row.Normal()) + 0.3 * row.Normal());
  };
  EXPECT_LT(HeldOut(3000, fill, {.columns = {{"note", ColumnType::kText}}}),
            1.2);  // 5 without words.
}

TEST(TableLearning, DenseRowsAreToldApartByAllTheirNumbers) {
  // Each class is three clusters, and no few coordinates tell them apart.
  const auto fill = [](RowMaker& row) {
    const uint64_t cluster = row.Below(30);
    Random centre(9, cluster);
    for (int i = 0; i < 300; ++i) row.Put(absl::StrCat("x", i), 2 * centre.Unit() + row.Normal());
    row.Put("y", cluster % 10);
  };
  EXPECT_GT(HeldOut(600, fill), 0.97);
}

TEST(TableLearning, ProbabilitiesMatchTheTrueOnes) {
  const auto truth = [](double a) { return 1 / (1 + std::exp(1 - 2 * a)); };
  const auto fill = [&](RowMaker& row) {
    const double a = row.Put("a", row.Normal());
    row.Put("y", row.Unit() < truth(a));
    AddNoise(row, 3);
  };
  const TableMemory memory = Taught(MakeTable(6000, fill));
  const Table fresh = MakeTable(1000, fill, 2);
  const Predictions predictions = memory.Predict(fresh.All(), Pool()).value();
  const size_t one = *memory.labels().classes().Find("1");
  double gap = 0;
  for (size_t row = 0; row < fresh.rows(); ++row) {
    gap += std::abs(predictions.values[2 * row + one] - truth(fresh.numbers.at("a")[row]));
  }
  EXPECT_LT(gap / fresh.rows(), 0.05);
  EXPECT_LT(memory.learner().scoreboard().CalibrationError(), 0.03);
}

TEST(TableLearning, PureNoiseScoresLikeTheBaseline) {
  const auto fill = [](RowMaker& row) {
    row.Put("y", row.Unit() < 0.3);
    AddNoise(row, 8);
  };
  const Score score = Taught(MakeTable(3000, fill)).learner().scoreboard().total();
  EXPECT_NEAR(score.loss / score.baseline_loss, 1, 0.02);
}

TEST(TableLearning, DatesShowTheirWeekdayAndCyclesWrap) {
  const auto weekend = [](RowMaker& row, int first_day) {
    const absl::CivilDay day = absl::CivilDay(2020, 1, 1) + first_day + row.index();
    row.Put("day", 86400.0 * (day - absl::CivilDay(1970, 1, 1)));
    row.Put("y", absl::GetWeekday(day) >= absl::Weekday::saturday);
  };
  const TableMemory memory = Taught(MakeTable(700, [&](RowMaker& row) { weekend(row, 0); }),
                                    {.columns = {{"day", ColumnType::kDate}}});
  EXPECT_GT(Judge(memory, MakeTable(300, [&](RowMaker& row) { weekend(row, 700); })), 0.99);
  EXPECT_EQ(memory.Explain(Pool())->front().aspect, Aspect::kDayOfWeek);

  const auto northerly = [](RowMaker& row) {
    const double bearing = row.Put("bearing", (row.Unit() - 0.5) * 1e6);
    row.Put("y", std::cos(bearing * std::numbers::pi / 180) > 0.5);
  };
  EXPECT_GT(HeldOut(1000, northerly, {.columns = {{"bearing", ColumnType::kCyclic, 360}}}), 0.97);
}

TEST(TableLearning, MissingCellsAreLearnedOrStoodInFor) {
  const auto telling = [](RowMaker& row) {
    const bool missing = row.Put("y", row.Below(2)) == 1;
    row.Put("a", missing ? kNoValue : row.Normal());
  };
  EXPECT_GT(HeldOut(500, telling), 0.99);

  const Table gap = {.numbers = {{"a", {1}}, {"b", {kNoValue}}}};
  const Predictions guess = Taught(MakeTable(2000, Plane)).Predict(gap.All(), Pool()).value();
  EXPECT_NEAR(guess.values[0], 103, 0.5);
}

TEST(TableLearning, SaysHowFarToTrustAPrediction) {
  const TableMemory memory = Taught(MakeTable(3000, [](RowMaker& row) {
    Plane(row);
    row.Put("kind", row.Below(2) == 0 ? "Old" : "used");
  }));
  const Table rows = {.numbers = {{"a", {0, 0, 50}}, {"b", {0, 0, -50}}},
                      .texts = {{"kind", {"Old", "new", "new"}}}};
  const Predictions predictions = memory.Predict(rows.All(), Pool()).value();
  EXPECT_EQ(predictions.unfamiliar_cells, (std::vector<uint32_t>{0, 1, 3}));
  EXPECT_GT(predictions.evidence_rows[0], predictions.evidence_rows[2]);
  EXPECT_NEAR(predictions.values[1], 100, 1);
  EXPECT_NEAR(memory.learner().margin(), 0.1645, 0.05);  // Of a normal error with deviation 0.1.
}

TEST(TableLabels, AreClassesOrANumberByWhatTheyHold) {
  const auto type_of = [](const std::function<double(size_t)>& label, LabelType given = {}) {
    const auto fill = [&](RowMaker& row) {
      row.Put("a", row.Unit());
      row.Put("y", label(row.index()));
    };
    return Taught(MakeTable(1100, fill), {.label_type = given, .locations = 64}).labels().type();
  };
  EXPECT_EQ(type_of([](size_t i) { return i % 2 * 2.0 - 1; }), LabelType::kClasses);
  EXPECT_EQ(type_of([](size_t i) { return i % 20; }), LabelType::kClasses);
  EXPECT_EQ(type_of([](size_t i) { return i % 21; }), LabelType::kNumber);
  EXPECT_EQ(type_of([](size_t i) { return i == 999 ? 0.5 : 1; }), LabelType::kNumber);
  EXPECT_EQ(type_of([](size_t i) { return i == 1050 ? 0.5 : 1; }), LabelType::kNumber);
  EXPECT_EQ(type_of([](size_t i) { return i < 1050 ? 0 : i; }), LabelType::kNumber);
  EXPECT_EQ(type_of([](size_t i) { return i % 5; }, LabelType::kNumber), LabelType::kNumber);
  EXPECT_EQ(type_of([](size_t i) { return i % 30; }, LabelType::kClasses), LabelType::kClasses);
}

TEST(TableLabels, ALateFractionMakesANumberThatKnowsTheEarlierRows) {
  const auto fill = [](RowMaker& row) {
    const double a = row.Put("a", row.Normal());
    row.Put("y", (a > 0 ? 10 : 0) + (row.index() == 1499 ? 0.5 : 0));
  };
  const TableMemory memory = Taught(MakeTable(1500, fill));
  ASSERT_TRUE(memory.learner().is_number());
  EXPECT_LT(Judge(memory, MakeTable(1000, fill, 2)), 0.5);  // The mean alone gives 5.
}

TEST(TableLabels, ANewClassIsLearnedWithoutLosingTheOld) {
  const auto fill = [](RowMaker& row, uint64_t classes) {
    row.Put("a", row.Put("y", row.Below(classes)) * 10 + row.Normal());
  };
  const Table table =
      MakeTable(2300, [&](RowMaker& row) { fill(row, row.index() < 2000 ? 2 : 3); });
  EXPECT_GT(Judge(Taught(table), MakeTable(
                                     500, [&](RowMaker& row) { fill(row, 3); }, 2)),
            0.99);
}

TEST(TableExplanation, RanksPlantedColumnsAboveNoise) {
  const TableMemory memory = Taught(MakeTable(4000, [](RowMaker& row) {
    const bool red = row.Below(4) == 0;
    row.Put("colour", red ? "red" : absl::StrCat("grey", row.Below(3)));
    const double strong = row.Put("strong", row.Normal());
    const double logit = 3 * strong + row.Put("weak", row.Normal()) + (red ? 3 : 0);
    row.Put("y", row.Unit() < 1 / (1 + std::exp(-logit)) ? "yes" : "no");
    row.Put("id", absl::StrCat("id-", row.index()));
    row.Put("zip", absl::StrCat("z", row.Below(200)));
    AddNoise(row, 10);
  }));
  const std::vector<FieldImportance> fields = memory.Explain(Pool()).value();
  const auto name = [&](size_t rank) { return memory.schema().columns[fields[rank].column].name; };
  EXPECT_EQ(absl::StrCat(name(0), " ", name(1), " ", name(2)), "strong colour weak");
  EXPECT_GT(fields[2].importance, 2 * fields[3].importance) << name(3);

  const uint32_t yes = *memory.labels().classes().Find("yes");
  EXPECT_EQ(fields[0].values.back().favoured_class, yes);
  EXPECT_NE(fields[0].values.front().favoured_class, yes);
  EXPECT_NEAR(fields[0].values.back().low, 0.84, 0.1);  // The normal's fourth quintile.
  EXPECT_EQ(fields[1].values[0].category, "red");
  EXPECT_EQ(fields[1].values[0].favoured_class, yes);
  EXPECT_NEAR(fields[1].values[0].row_share, 0.25, 0.03);
}

}  // namespace
}  // namespace sdm::table
