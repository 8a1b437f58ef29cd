// Every kernel, on every instruction set, against the plain reference.

#include "tests/core/binary/reference.h"

#include <array>
#include <set>

#include "common/binary_limits.h"
#include "core/binary/kernels/batch_scan.h"
#include "core/binary/parts.h"
#include "core/binary/types/binomial.h"
#include "gtest/gtest.h"
#include "tests/core/instruction_sets.h"

namespace sdm::test {
namespace {

std::vector<uint32_t> Widths() {
  std::vector<uint32_t> widths(1100);
  std::iota(widths.begin(), widths.end(), 1);
  widths.insert(widths.end(), {2047, 2048, 2049, 4096, 5001, 16'383, 16'384});
  return widths;
}

std::vector<Hit> ScanAsBatch(const BinaryMemory& memory, const Cue& cue, int radius) {
  const size_t locations = memory.config().locations;
  const SlicedTable table = *memory.addresses().table();
  const auto scan = BatchScan::Create(memory.config().address_bits, {&cue, 1}, 0);
  Search search{.radius = radius};
  for (size_t at = 0; at < locations; at += kLineLocations) {
    scan->ScanSlices({table.lines + at / kLineLocations, table.slice_step}, at,
                     std::min(kLineLocations, locations - at), {&search, 1});
  }
  return search.hits;
}

void ExpectScansMatch(AddressKind kind) {
  Random random(1, 0);
  for (const uint32_t width : Widths()) {
    SCOPED_TRACE(width);
    const auto locations = static_cast<uint32_t>(1 + random.Below(width % 32 == 0 ? 7000 : 600));
    // Built without Resolve, which would keep narrow addresses away from the Hadamard kernel.
    const BinaryConfig config{.address_bits = width,
                              .data_bits = 1,
                              .locations = locations,
                              .seed = width,
                              .addresses = kind};
    const auto memory = BinaryMemory::Create(config, SharedPool()).value();
    const Reference reference(*memory);

    // A cue at or opposite a location's own address takes the transform out of 8 bits.
    const Bits own = AddressOf(*memory, random.Below(locations));
    const Rows cues = {RandomRows(1, width, random, random.Unit())[0], own,
                       Damaged({own}, width, random)[0], Damaged({own}, width * 3 / 8, random)[0]};
    for (size_t i = 0; i < cues.size(); ++i) {
      const bool masked = (width + i) % 3 == 0;
      const Bits known = masked ? RandomRows(1, width, random, 0.7)[0] : Bits(width, 1);
      const int count = std::accumulate(known.begin(), known.end(), 0);
      const int radius = i == 2 && width % 8 == 0
                             ? count
                             : static_cast<int>(Binomial(count).RadiusFor(0.2 * random.Unit()));
      const std::vector<Hit> expected = reference.Within(cues[i], known, radius);
      const Packed packed({cues[i], known});
      const Cue cue{packed.view()[0], masked ? packed.view()[1] : PackedRow()};
      const std::unique_ptr<Probe> probe = memory->addresses().MakeProbe(cue);
      ForEachInstructionSet([&] {
        Search search{.radius = radius};
        probe->Scan(0, BlocksFor(locations), search);
        std::erase_if(search.hits, [&](const Hit& hit) { return hit.location >= locations; });
        ASSERT_TRUE(search.hits == expected) << "cue " << i;
        if (kind == AddressKind::kGenerated) return;
        ASSERT_TRUE(ScanAsBatch(*memory, cue, radius) == expected) << "cue " << i;
      });
    }
    if (testing::Test::HasFailure()) return;
  }
}

TEST(Scan, OfGeneratedAddressesEqualsBruteForce) { ExpectScansMatch(AddressKind::kGenerated); }
TEST(Scan, OfStoredAddressesEqualsBruteForce) { ExpectScansMatch(AddressKind::kIndependent); }

void ExpectSameCounters(const BinaryMemory& memory, const Reference& reference) {
  for (uint32_t location = 0; location < memory.config().locations; ++location) {
    const StoredRow row = memory.counters().row(location);
    for (size_t bit = 0; bit < memory.config().data_bits; ++bit) {
      if (row[bit] != reference.counters(location)[bit]) FAIL() << location << ", bit " << bit;
    }
  }
}

void ExpectClose(const std::vector<double>& actual, const std::vector<double>& expected,
                 double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (!(std::abs(actual[i] - expected[i]) <= tolerance)) {
      FAIL() << "bit " << i << ": " << actual[i] << " against " << expected[i];
    }
  }
}

void ExpectSameReads(const BinaryMemory& memory, const Reference& reference, const Bits& cue) {
  const std::pair<ReadRule, double> tolerances[] = {{ReadRule::kSum, 0},
                                                    {ReadRule::kRogers, 1e-4},
                                                    {ReadRule::kLogOdds, 1e-4},
                                                    {ReadRule::kCentred, 1e-6}};
  const std::vector<double> probabilities = reference.Probabilities(cue);
  const std::vector<uint32_t> selected = reference.Select(cue);
  for (const auto& rule_and_tolerance : tolerances) {
    const ReadRule rule = rule_and_tolerance.first;
    const std::vector<double> sums = reference.Sums(cue, rule);
    std::vector<double> first_sums;
    ForEachInstructionSet([&] {
      const Recollection result = Read(
          memory, {cue},
          {.rule = rule, .with_sums = true, .with_probabilities = true, .with_selected = true})[0];
      EXPECT_TRUE(result.selected == selected);
      ExpectClose(result.sums, sums, rule_and_tolerance.second);
      ExpectClose(result.probabilities, probabilities, 1e-12);
      if (first_sums.empty()) first_sums = result.sums;
      EXPECT_TRUE(result.sums == first_sums) << "the sums differ between instruction sets";
    });
  }
}

TEST(Counters, AndEveryReadRuleEqualTheReferenceAtEveryDataWidth) {
  Random random(2, 0);
  for (const uint32_t width : Widths()) {
    SCOPED_TRACE(width);
    const BinaryOptions options{.address_bits = 64,
                                .data_bits = width,
                                .locations = 24,
                                .nearest = 1 + random.Below(19),
                                .seed = width};
    const Rows addresses = RandomRows(6, 64, random);
    const Rows data = RandomRows(6, width, random, random.Unit());
    const size_t repeats = width % 8 == 1 ? 130 : 1;  // Enough to widen some rows.
    std::unique_ptr<BinaryMemory> memory = MakeMemory(options);
    Reference reference(*memory);
    for (size_t i = 0; i < data.size(); ++i) reference.Write(addresses[i], data[i]);
    reference.Write(addresses[0], data[0], static_cast<int64_t>(repeats));
    ForEachInstructionSet([&] {
      memory = MakeMemory(options);
      Write(*memory, addresses, data);
      Write(*memory, Rows(repeats, addresses[0]), Rows(repeats, data[0]));
      ExpectSameCounters(*memory, reference);
    });
    ExpectSameReads(*memory, reference, addresses[1]);
    if (HasFailure()) return;
  }
}

TEST(Counters, AWeightEqualsSoManyWrites) {
  Random random(9, 0);
  const Rows addresses = RandomRows(40, 64, random);
  const Rows data = RandomRows(40, 70, random, 0.3);
  const Packed at(addresses);
  const Packed values(data);
  std::vector<uint32_t> weights = {1, 127, 128, 40'000, kMaxWeight, kMaxWeight, kMaxWeight};
  while (weights.size() < data.size()) weights.push_back(1 + random.Below(9));
  ForEachInstructionSet([&] {
    const auto memory =
        MakeMemory({.address_bits = 64, .data_bits = 70, .locations = 300, .nearest = 90});
    Reference reference(*memory);
    for (size_t i = 0; i < data.size(); ++i) reference.Write(addresses[i], data[i], weights[i]);
    const WritePlan plan = memory->PlanWrite({at.view(), values.view(), weights}, 0).value();
    memory->Apply(plan);
    ExpectSameCounters(*memory, reference);
    EXPECT_LE(memory->counters().wide_bytes(), plan.growth_bytes);
    ExpectClose(Read(*memory, {addresses[9]}, {.with_sums = true})[0].sums,
                reference.Sums(addresses[9], ReadRule::kCentred), 1e-3);
  });
}

std::unique_ptr<BinaryMemory> Reloaded(BinaryMemory& memory, LocationRange range) {
  StringSink saved;
  StateWriter out(saved);
  memory.BeginSave(out)();
  StringSource source(saved.bytes());
  StateReader in(source);
  return BinaryMemory::Load(in, memory.config(), memory.range(), range, SharedPool()).value();
}

// Rows leave the packed form at different times, by their data, and some stay in it for long.
TEST(Counters, EqualTheReferenceAsRowsAreRepackedAndWidenedAndAfterALoad) {
  Random random(11, 0);
  for (const double density : {0.03, 0.5, 0.97}) {
    SCOPED_TRACE(density);
    const auto memory =
        MakeMemory({.address_bits = 64, .data_bits = 130, .locations = 401, .nearest = 160});
    Reference reference(*memory);
    std::set<std::pair<bool, uint64_t>> seen;  // Whether packed, and the writes.
    for (const size_t count : {1, 9, 20, 10, 20, 30, 250}) {
      const Rows addresses = RandomRows(count, 64, random);
      const Rows data = RandomRows(count, 130, random, density);
      Write(*memory, addresses, data);
      for (size_t i = 0; i < count; ++i) reference.Write(addresses[i], data[i]);
      ExpectSameCounters(*memory, reference);
      ExpectSameReads(*memory, reference, addresses[0]);

      // A load may pack a row that was not packed. That must not even change the rounding.
      const auto loaded = Reloaded(*memory, memory->range());
      ExpectSameCounters(*loaded, reference);
      for (const ReadRule rule : {ReadRule::kCentred, ReadRule::kRogers, ReadRule::kLogOdds}) {
        const RecallOptions options{.rule = rule, .with_sums = true, .with_probabilities = true};
        const Recollection before = Read(*memory, {addresses[0]}, options)[0];
        const Recollection after = Read(*loaded, {addresses[0]}, options)[0];
        EXPECT_TRUE(before.sums == after.sums && before.probabilities == after.probabilities);
      }
      for (uint32_t location = 0; location < 401; ++location) {
        const StoredRow row = memory->counters().row(location);
        seen.emplace(row.packed(), row.writes);
      }
    }
    EXPECT_GT(seen.begin()->second, 15) << "the fewest writes of an unpacked row";
    EXPECT_GT(seen.rbegin()->second, density == 0.5 ? 25 : 100) << "the most of a packed one";
  }
}

TEST(Counters, KeepImportedValuesThatNoWritesGive) {
  const std::vector<int64_t> rows[] = {{3, 0, -1}, {2, 0, -2}, {3, 1, -3}};
  const auto store = CounterStore::Allocate({.data_bits = 3, .locations = 3}).value();
  for (uint32_t location = 0; location < 3; ++location) store->Set(location, 3, rows[location]);
  store->Add({{0, 1, 2}}, Increment({{0b1010'0000}}, 3));
  for (uint32_t location = 0; location < 3; ++location) {
    const StoredRow row = store->row(location);
    EXPECT_EQ(row.packed(), location == 2);
    for (size_t bit = 0; bit < 3; ++bit)
      EXPECT_EQ(row[bit], rows[location][bit] + (bit == 1 ? -1 : 1));
  }
}

TEST(Counters, OfAClearedLocationLeaveItsPartnersAlone) {
  const auto store = CounterStore::Allocate({.data_bits = 2, .locations = 3}).value();
  Random random(12, 0);
  int64_t expected[3] = {};
  for (int step = 0; step < 2000; ++step) {
    const auto location = static_cast<uint32_t>(random.Below(3));
    const uint32_t weight = std::array{0U, 0U, 1U, 7U, 20U, 200U}[random.Below(6)];
    weight == 0 ? store->Clear(location)
                : store->Add({&location, 1}, Increment({{0b1000'0000}}, 2, weight));
    expected[location] = weight == 0 ? 0 : expected[location] + weight;
    for (uint32_t each = 0; each < 3; ++each) {
      ASSERT_EQ(store->row(each)[0], expected[each]) << step;
      ASSERT_EQ(store->row(each)[1], -expected[each]) << step;
    }
  }
}

TEST(Probabilities, AreExactlyZeroOrOneWhereAllWritesAgree) {
  Random random(13, 0);
  const auto memory =
      MakeMemory({.address_bits = 64, .data_bits = 2, .locations = 300, .nearest = 100});
  const Rows addresses = RandomRows(150, 64, random);
  Write(*memory, addresses, Rows(150, Bits{0, 1}));
  for (const Recollection& result : Read(*memory, addresses, {.with_probabilities = true}))
    EXPECT_EQ(result.probabilities, std::vector<double>({0, 1}));
}

TEST(Background, OfALargeMemoryEqualsThatOfItsPartsLoadedAnew) {
  Random random(10, 0);
  const auto memory = MakeMemory({.address_bits = 70, .locations = 70'000, .radius = 24});
  const Rows items = RandomRows(300, 70, random, 0.3);
  Write(*memory, items, items, 7);
  Write(*memory, Rows(200, items[0]), Rows(200, items[1]));
  Background joined;
  for (uint32_t part = 0; part < 3; ++part)
    joined += Reloaded(*memory, RangeOfPart(memory->config(), part, 3))->background();
  const Background& kept = memory->background();
  EXPECT_LT(kept.locations, 8192);
  EXPECT_EQ(joined.locations, kept.locations);
  EXPECT_EQ(joined.locations_by_writes, kept.locations_by_writes);
  EXPECT_EQ(joined.scaled_counters, kept.scaled_counters);
}

TEST(Counters, SumHundredsOfFullRowsWithoutOverflow) {
  Random random(3, 0);
  const auto memory = MakeMemory({.address_bits = 64, .locations = 700, .nearest = 600});
  Reference reference(*memory);
  const Rows item = RandomRows(1, 64, random);
  Write(*memory, Rows(127, item[0]), Rows(127, item[0]));
  reference.Write(item[0], item[0], 127);
  EXPECT_EQ(memory->counters().wide_bytes(), 0);
  ExpectSameReads(*memory, reference, item[0]);
}

TEST(Counters, GiveTheSameSumsWhenSeveralThreadsShareOneRead) {
  Random random(8, 0);
  const BinaryOptions options{
      .address_bits = 64, .data_bits = 4000, .locations = 600, .nearest = 400};
  const Rows addresses = RandomRows(5, 64, random);
  const Rows data = RandomRows(5, 4000, random, 0.3);
  Reference reference(*MakeMemory(options));
  for (size_t i = 0; i < data.size(); ++i) reference.Write(addresses[i], data[i]);
  const std::vector<double> expected = reference.Sums(addresses[0], ReadRule::kLogOdds);
  std::vector<double> first_sums;
  for (const size_t threads : {1, 4}) {
    ThreadPool pool(threads);
    const auto memory = MakeMemory(options, pool);
    Write(*memory, addresses, data);
    const std::vector<double> sums =
        Read(*memory, {addresses[0]}, {.rule = ReadRule::kLogOdds, .with_sums = true})[0].sums;
    ExpectClose(sums, expected, 1e-4);
    if (first_sums.empty()) first_sums = sums;
    EXPECT_TRUE(sums == first_sums);
  }
}

TEST(Memory, DoesNotDependOnThreadsOrBatches) {
  Random random(4, 0);
  const Rows items = RandomRows(90, 130, random);
  for (const AddressKind kind : {AddressKind::kGenerated, AddressKind::kIndependent}) {
    for (const bool by_radius : {true, false}) {
      BinaryOptions options{.address_bits = 130, .locations = 33'333, .addresses = kind};
      (by_radius ? options.radius : options.nearest) = by_radius ? 52 : 500;
      Reference reference(*MakeMemory(options));
      for (const Bits& item : items) reference.Write(item, item);
      std::vector<double> first_sums;
      for (const auto& [threads, batch] : {std::pair(1, 1), {2, 90}, {5, 37}}) {
        ThreadPool pool(threads);
        const auto memory = MakeMemory(options, pool);
        Write(*memory, items, items, batch);
        ExpectSameCounters(*memory, reference);
        const Rows cues(items.begin(), items.begin() + batch);
        const std::vector<double> sums = Read(*memory, cues, {.with_sums = true})[0].sums;
        if (first_sums.empty()) first_sums = sums;
        EXPECT_TRUE(sums == first_sums);
      }
    }
  }
}

TEST(Memory, SelectsTheNearestOfSeededAddresses) {
  Random random(5, 0);
  const Rows patterns = RandomRows(300, 777, random, 0.2);
  const auto memory = MakeSeededMemory({.address_bits = 777, .nearest = 50}, patterns);
  const Reference reference(*memory);
  const Rows cues = Damaged({patterns.begin(), patterns.begin() + 30}, 100, random);
  const std::vector<Recollection> results = Read(*memory, cues, {.with_selected = true});
  for (size_t i = 0; i < cues.size(); ++i)
    EXPECT_EQ(results[i].selected, reference.Select(cues[i]));
}

TEST(Memory, CorrectingWritesEqualTheReference) {
  Random random(6, 0);
  const auto memory = MakeMemory(
      {.address_bits = 100, .locations = 300, .radius = 42, .writes = WriteMode::kCorrect});
  Reference reference(*memory);
  const Rows items = RandomRows(200, 100, random);
  for (int pass = 0; pass < 3; ++pass) {
    Write(*memory, items, items);
    for (const Bits& item : items) reference.Write(item, item);
  }
  ExpectSameCounters(*memory, reference);
}

TEST(Memory, RemembersTheBalanceOfAHundredThousandWritesAndTheirComplements) {
  Random random(7, 0);
  const auto memory = MakeMemory({.address_bits = 256, .locations = 8000, .expected_items = 100});
  Reference reference(*memory);
  const Rows others = RandomRows(100, 256, random);
  Write(*memory, others, others);
  for (const Bits& other : others) reference.Write(other, other);

  const Rows item = RandomRows(1, 256, random);
  const Rows complement = Damaged(item, 256, random);
  const auto write = [&](const Rows& data, int64_t times) {
    Write(*memory, Rows(times, item[0]), Rows(times, data[0]), 4096);
    reference.Write(item[0], data[0], times);
    ExpectSameCounters(*memory, reference);
  };
  write(item, 100'000);
  ExpectSameReads(*memory, reference, item[0]);
  write(complement, 99'999);
  EXPECT_EQ(MeanWrongBits(*memory, item, item, {.rule = ReadRule::kSum}), 0);
  EXPECT_EQ(MeanWrongBits(*memory, item, item), 0);
  write(complement, 2);
  EXPECT_EQ(MeanWrongBits(*memory, item, complement, {.rule = ReadRule::kSum}), 0);
  EXPECT_EQ(MeanWrongBits(*memory, item, complement), 0);
}

}  // namespace
}  // namespace sdm::test
