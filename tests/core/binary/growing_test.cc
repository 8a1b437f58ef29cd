// The growing memory against a plain list of rows, and the quality of its blends.

#include <numeric>
#include <thread>

#include "absl/strings/str_cat.h"
#include "core/binary/growing/neighbours.h"
#include "gtest/gtest.h"
#include "tests/core/binary/rows.h"
#include "tests/core/instruction_sets.h"

namespace sdm::test {
namespace {

GrowingMemory MakeGrowing(uint32_t address_bits, std::optional<uint32_t> data_bits = {},
                          ThreadPool& pool = SharedPool()) {
  return {
      BinaryConfig::Resolve(
          {.address_bits = address_bits, .data_bits = data_bits, .addresses = AddressKind::kGrown})
          .value(),
      pool};
}

// Also holds the memory to the growth that it foretold.
uint32_t Store(GrowingMemory& memory, const Rows& addresses, const Rows& data,
               const std::vector<std::string>& keys = {}, std::span<const uint32_t> weights = {}) {
  const Packed at(addresses);
  const Packed values(data);
  const WriteBatch batch{at.view(), values.view(), weights, {keys.begin(), keys.end()}};
  const size_t most_bytes = memory.Bytes() + memory.CheckWrite(batch, 0).value().growth_bytes;
  const uint32_t misread = memory.Write(batch);
  EXPECT_LE(memory.Bytes(), most_bytes);
  return misread;
}

void Store(GrowingMemory& memory, const Rows& items) {
  for (size_t first = 0; first < items.size(); first += kMaxBatchRows) {
    const Rows batch(items.begin() + first,
                     items.begin() + std::min<size_t>(items.size(), first + kMaxBatchRows));
    Store(memory, batch, batch);
  }
}

Rows Repeated(const Rows& rows, size_t times) {
  Rows repeated;
  for (const Bits& row : rows) repeated.insert(repeated.end(), times, row);
  return repeated;
}

std::vector<Hit> PlainNeighbours(const Rows& stored, const Bits& cue, const Bits& known,
                                 size_t wanted) {
  std::vector<Hit> hits;
  for (uint32_t i = 0; i < stored.size(); ++i) {
    int distance = 0;
    for (size_t j = 0; j < cue.size(); ++j) distance += (cue[j] ^ stored[i][j]) & known[j];
    hits.push_back({i, distance});
  }
  std::ranges::stable_sort(hits, {}, &Hit::distance);
  const double bits = std::accumulate(known.begin(), known.end(), 0);
  size_t kept = std::min(wanted, hits.size());
  while (kept < std::min<size_t>(32, hits.size()) &&
         hits[kept].distance <= bits / 2 - 2.5 * std::sqrt(bits))
    ++kept;
  hits.resize(kept);
  std::ranges::sort(hits, {}, &Hit::location);
  return hits;
}

void ExpectPlainNeighbours(uint32_t width, size_t locations, size_t count, ThreadPool& pool,
                           Random& random) {
  SCOPED_TRACE(absl::StrCat(width, " bits, ", locations, " locations, ", count, " cues"));
  const double density = random.Below(2) == 0 ? 0.5 : random.Unit();
  const Rows stored = RandomRows(locations, width, random, density);
  GrowingMemory memory = MakeGrowing(width);
  for (size_t i = 0; i < locations; ++i) Store(memory, {stored[i]}, {stored[i]}, {absl::StrCat(i)});

  Rows rows = RandomRows(count, width, random, density);
  rows[0] = stored[random.Below(locations)];
  rows.back() = Damaged({stored.back()}, width, random)[0];
  Rows masks = RandomRows(count, width, random, 0.7);
  const Packed packed(rows);
  const Packed packed_masks(masks);
  const size_t wanted = random.Below(2) == 0 ? 1 : 1 + random.Below(80);
  std::vector<Cue> cues(count);
  std::vector<std::vector<Hit>> expected;
  for (size_t i = 0; i < count; ++i) {
    const bool masked = (i / 2 + width) % 3 == 0;
    cues[i] = {packed.view()[i], masked ? packed_masks.view()[i / 2] : PackedRow()};
    expected.push_back(
        PlainNeighbours(stored, rows[i], masked ? masks[i / 2] : Bits(width, 1), wanted));
  }
  ForEachInstructionSet(
      [&] { EXPECT_TRUE(NeighbourSearch(memory.table(), pool).Find(cues, wanted) == expected); });
}

TEST(Neighbours, EqualBruteForceAtEveryWidth) {
  Random random(1, 0);
  std::vector<uint32_t> widths = {511,  512,  513,  784,  1000, 1023,
                                  1024, 1025, 2047, 2048, 5001, 16'384};
  for (uint32_t width = 1; width <= 260; ++width) widths.push_back(width);
  for (const uint32_t width : widths) {
    for (const size_t cues : {2, 7})
      ExpectPlainNeighbours(width, 1 + random.Below(1200), cues, SharedPool(), random);
    if (HasFailure()) return;
  }
}

TEST(Neighbours, EqualBruteForceHoweverTheWorkIsShared) {
  Random random(2, 0);
  for (const size_t threads : {1, 5}) {
    ThreadPool pool(threads);
    ExpectPlainNeighbours(90, 50'000, 3, pool, random);
    ExpectPlainNeighbours(90, 50'000, 9, pool, random);
    ExpectPlainNeighbours(150, 1024, 600, pool, random);
  }
}

// The table is large enough for concurrent calls to share their passes over it.
TEST(Neighbours, EqualBruteForceForEachOfManyCallers) {
  constexpr uint32_t kWidth = 16'384;
  Random random(3, 0);
  const Rows stored = RandomRows(2100, kWidth, random);
  GrowingMemory memory = MakeGrowing(kWidth);
  Store(memory, stored, stored, {});
  const Rows rows = RandomRows(12, kWidth, random);
  const Packed packed(rows);
  std::vector<std::jthread> callers(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    callers[i] = std::jthread([&, i] {
      const size_t wanted = 1 + 9 * i;
      const std::vector<Hit> expected = PlainNeighbours(stored, rows[i], Bits(kWidth, 1), wanted);
      for (int round = 0; round < 30; ++round)
        EXPECT_TRUE(memory.neighbours().Find({{{packed.view()[i]}}}, wanted)[0] == expected);
    });
  }
}

// What the manual says, with nothing clever.
struct PlainMemory {
  struct Location {
    Bits address;
    std::string key;
    uint64_t writes;
    std::vector<int64_t> counters;

    bool operator==(const Location&) const = default;
  };

  void Write(const Bits& address, const Bits& data, const std::string& key, int64_t weight) {
    auto found = std::ranges::find_if(locations, [&](const Location& other) {
      return other.key == key && (!key.empty() || other.address == address);
    });
    const Location blank{address, key, 0, std::vector<int64_t>(data.size())};
    if (found == locations.end()) found = locations.insert(found, blank);
    if (!key.empty()) *found = blank;
    found->writes += weight;
    for (size_t j = 0; j < data.size(); ++j) found->counters[j] += data[j] != 0 ? weight : -weight;
  }

  size_t EraseIf(const auto& matches) {
    for (size_t erased = 0;; ++erased) {
      const auto found = std::ranges::find_if(locations, matches);
      if (found == locations.end()) return erased;
      *found = locations.back();
      locations.pop_back();
    }
  }

  std::vector<Location> locations;
};

std::vector<PlainMemory::Location> Contents(const GrowingMemory& memory) {
  std::vector<PlainMemory::Location> all;
  for (uint32_t i = 0; i < memory.table().size(); ++i) {
    const Content& content = memory.table().content(i);
    all.push_back({Unpack(memory.table().address(i), memory.table().bits()),
                   std::string(content.key()), content.writes(), memory.Counters({&i, 1})});
  }
  return all;
}

// Rows come from a small stock, so that addresses, keys and data all repeat.
void ChangeAtRandom(const Rows& stock, GrowingMemory& memory, PlainMemory& plain, Random& random) {
  const size_t count = 1 + random.Below(30);
  Rows addresses;
  Rows data;
  std::vector<std::string> keys;
  std::vector<uint32_t> weights;
  while (keys.size() < count) {
    addresses.push_back(stock[random.Below(stock.size())]);
    data.push_back(random.Below(2) == 0 ? addresses.back() : stock[random.Below(3)]);
    keys.push_back(random.Below(3) == 0 ? "" : absl::StrCat("key ", random.Below(900)));
    weights.push_back(random.Below(9) == 0 ? 1 + random.Below(1'000'000'000) : 1);
  }
  const uint64_t choice = random.Below(8);
  if (choice > 1) {
    Store(memory, addresses, data, keys, weights);
    for (size_t i = 0; i < count; ++i) plain.Write(addresses[i], data[i], keys[i], weights[i]);
    return;
  }
  size_t erased = 0;
  for (size_t i = 0; i < count; ++i) {
    erased += plain.EraseIf([&](const PlainMemory::Location& location) {
      return choice == 0 ? location.address == addresses[i]
                         : !keys[i].empty() && location.key == keys[i];
    });
  }
  const Packed at(addresses);
  using Erasure = GrowingMemory::Erasure;
  EXPECT_EQ(
      memory.Erase(choice == 0 ? Erasure{at.view()} : Erasure{.keys = {keys.begin(), keys.end()}})
          .locations,
      erased);
}

absl::Status Load(const std::string& bytes, GrowingMemory& memory) {
  StringSource source(bytes);
  StateReader in(source, [](size_t more) {
    return more < (64 << 20) ? absl::OkStatus() : absl::ResourceExhaustedError("");
  });
  memory.Load(in);
  return in.status();
}

TEST(GrowingMemory, EqualsAPlainListAlsoWhileItIsSaved) {
  Random random(3, 0);
  const Rows stock = RandomRows(700, 70, random);
  GrowingMemory memory = MakeGrowing(70);
  const size_t empty_bytes = memory.Bytes();
  PlainMemory plain;
  for (int round = 0; round < 12; ++round) {
    const PlainMemory at_start = plain;
    StringSink sink;
    StateWriter out(sink);
    const std::function<void()> finish = memory.BeginSave(out);
    for (int change = 0; change < 10; ++change) ChangeAtRandom(stock, memory, plain, random);
    std::thread saver(finish);
    for (int change = 0; change < 20; ++change) ChangeAtRandom(stock, memory, plain, random);
    if (round == 6) {  // Frees tiles under the saver.
      memory.Erase({Packed(stock).view()});
      plain = {};
      EXPECT_EQ(memory.Bytes(), empty_bytes);
    }
    saver.join();
    ASSERT_TRUE(Contents(memory) == plain.locations) << round;
    GrowingMemory loaded = MakeGrowing(70);
    ASSERT_EQ(Load(sink.bytes(), loaded), absl::OkStatus());
    ASSERT_TRUE(Contents(loaded) == at_start.locations) << round;
  }
  EXPECT_GT(plain.locations.size(), GrownLocations::kTileLocations);
}

TEST(GrowingMemory, RefusesOrSurvivesDamagedBytes) {
  Random random(4, 0);
  const Rows stock = RandomRows(5, 70, random);
  GrowingMemory memory = MakeGrowing(70);
  PlainMemory plain;
  while (plain.locations.size() < 10) ChangeAtRandom(stock, memory, plain, random);
  StringSink good;
  StateWriter out(good);
  memory.BeginSave(out)();
  for (size_t at = 0; at < good.bytes().size(); ++at) {
    GrowingMemory cut = MakeGrowing(70);
    ASSERT_FALSE(Load(good.bytes().substr(0, at), cut).ok());
    std::string bad = good.bytes();
    bad[at] ^= static_cast<char>(1 << at % 8);
    GrowingMemory loaded = MakeGrowing(70);
    if (!Load(bad, loaded).ok()) continue;
    EXPECT_EQ(Read(loaded, stock, {.matches = 50}).size(), stock.size());
    Store(loaded, stock, stock);
    EXPECT_GE(loaded.Erase({Packed(stock).view()}).locations, stock.size());
  }
}

TEST(GrowingMemory, CountsTheRowsThatOtherDataHides) {
  GrowingMemory memory = MakeGrowing(3, 2);
  EXPECT_EQ(Store(memory, {{0, 0, 1}, {0, 1, 0}}, {{1, 0}, {1, 0}}), 0);
  EXPECT_EQ(Store(memory, {{0, 0, 1}, {0, 1, 0}}, {{1, 0}, {0, 1}}), 1);
  EXPECT_EQ(Store(memory, {{0, 0, 1}, {1, 1, 1}}, {{0, 0}, {0, 0}}, {"hidden", "alone"}), 1);
  EXPECT_EQ(Store(memory, {{1, 1, 1}}, {{1, 1}}, {"alone"}), 0);
  EXPECT_EQ(Store(memory, {{1, 1, 1}, {1, 0, 0}}, {{0, 1}, {0, 1}}, {"moved", "moved"}), 0);
  Store(memory, Rows(2, {0, 1, 0}), Rows(2, {0, 0}));
  EXPECT_EQ(Read(memory, {{0, 1, 0}}, {.with_probabilities = true})[0].probabilities,
            std::vector<double>({0.25, 0.25}));
}

TEST(GrowingMemory, RepeatsOfARowCostOneLocation) {
  const GrowingMemory memory = MakeGrowing(1000);
  const auto growth = [&](size_t repeats) {
    const Packed rows(Rows(repeats, Bits(1000, 1)));
    return memory.CheckWrite({rows.view(), rows.view()}, 0).value().growth_bytes;
  };
  EXPECT_EQ(growth(4096), growth(1));
}

TEST(Blend, NoisyCopiesReadBackAsTheirPrototypeFromAnyCue) {
  Random random(5, 0);
  const Rows prototypes = RandomRows(200, 1000, random);
  GrowingMemory memory = MakeGrowing(1000);
  Store(memory, Damaged(Repeated(prototypes, 9), 150, random));
  for (const size_t flips : {0, 50, 100, 150, 200}) {
    const Rows cues = Damaged(prototypes, flips, random);
    EXPECT_LT(MeanWrongBits(memory, cues, prototypes), 10) << flips;
    EXPECT_LT(MeanWrongBits(memory, cues, prototypes, {.iterations = 5}), 10) << flips;
    EXPECT_GE(std::ranges::count(Read(memory, cues), true, &Recollection::familiar), 190) << flips;
  }
  Bits known(1000, 1);
  std::fill_n(known.begin(), 400, 0);
  const Packed mask({known});
  EXPECT_LT(
      MeanWrongBits(memory, Damaged(prototypes, 150, random), prototypes, {.mask = mask.view()}),
      15);
}

TEST(Blend, ManyCopiesOfShortRowsBlendAndAreFamiliar) {
  Random random(7, 0);
  const Rows prototypes = RandomRows(10, 256, random);
  const Rows targets = Repeated(prototypes, 10);
  for (const size_t copies : {9, 50}) {
    GrowingMemory memory = MakeGrowing(256);
    Store(memory, Damaged(Repeated(prototypes, copies), 13, random));
    const Rows cues = Damaged(targets, 13, random);
    EXPECT_LT(MeanWrongBits(memory, cues, targets), 1) << copies;
    EXPECT_GE(std::ranges::count(Read(memory, cues), true, &Recollection::familiar), 90) << copies;
  }
}

TEST(Blend, CopiesAgreeOnALabelButKeepTheirOwnIds) {
  Random random(8, 0);
  const Rows prototypes = RandomRows(20, 1000, random);
  const Rows copies = Damaged(Repeated(prototypes, 9), 100, random);
  const Rows cues = Damaged(prototypes, 100, random);

  const Rows ids = RandomRows(copies.size(), 64, random);
  GrowingMemory with_ids = MakeGrowing(1000, 64);
  Store(with_ids, copies, ids);
  for (const Recollection& result : Read(with_ids, cues))
    EXPECT_EQ(Unpack(result.data, 64), ids[result.matches[0].location]);

  const Rows labels = RandomRows(prototypes.size(), 8, random);
  Rows noisy_labels = Repeated(labels, 9);
  for (size_t i = 0; i < noisy_labels.size(); i += 9) noisy_labels[i][0] ^= 1;
  GrowingMemory with_labels = MakeGrowing(1000, 8);
  Store(with_labels, copies, noisy_labels);
  EXPECT_EQ(MeanWrongBits(with_labels, cues, labels), 0);

  const Rows meanings = RandomRows(prototypes.size(), 500, random);
  GrowingMemory with_noise = MakeGrowing(1000, 500);
  Store(with_noise, copies, Damaged(Repeated(meanings, 9), 50, random));
  EXPECT_LT(MeanWrongBits(with_noise, cues, meanings), 3);
}

// Their majority is nearer such a cue than its own row is.
TEST(Blend, SparseRowsAreNotBlendedForACueThatLacksMostOfItsOnes) {
  Random random(9, 0);
  for (const double density : {0.05, 0.2, 0.3}) {
    for (const bool share_a_part : {false, true}) {
      Rows stored = RandomRows(500, 2048, random, density);
      for (size_t i = 0; i < stored.size() && share_a_part; ++i)
        std::copy_n(stored[i / 10 * 10].begin(), 600, stored[i].begin());
      GrowingMemory memory = MakeGrowing(2048);
      Store(memory, stored);
      const Rows items(stored.begin(), stored.begin() + 50);
      Rows cues = RandomRows(items.size(), 2048, random, 0.4);
      for (size_t i = 0; i < cues.size(); ++i)
        std::ranges::transform(cues[i], items[i], cues[i].begin(), std::bit_and());
      EXPECT_EQ(MeanWrongBits(memory, cues, items), 0) << density << " " << share_a_part;
    }
  }
}

TEST(Blend, DistinctRowsAreNeverBlendedAndStrangersAreTold) {
  Random random(6, 0);
  for (const double density : {0.5, 0.2, 0.05}) {
    SCOPED_TRACE(density);
    const Rows stored = RandomRows(3000, 1000, random, density);
    GrowingMemory memory = MakeGrowing(1000);
    Store(memory, stored);
    const Rows items(stored.begin(), stored.begin() + 100);
    size_t familiar = 0;
    size_t mistaken = 0;
    for (const size_t flips : {0, 50, 100, 150, 200}) {
      const Rows cues = Damaged(items, flips, random);
      EXPECT_EQ(MeanWrongBits(memory, cues, items), 0);
      familiar += std::ranges::count(Read(memory, cues), true, &Recollection::familiar);
      const Rows strangers = Damaged(RandomRows(100, 1000, random, density), flips, random);
      mistaken += std::ranges::count(Read(memory, strangers), true, &Recollection::familiar);
    }
    EXPECT_GE(familiar, 485);
    EXPECT_LE(mistaken, 25);
  }
}

}  // namespace
}  // namespace sdm::test
