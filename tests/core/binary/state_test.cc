// Saving, loading, growth bounds and concurrent use of a binary memory.

#include <shared_mutex>
#include <thread>

#include "core/base/fair_shared_mutex.h"
#include "gtest/gtest.h"
#include "tests/core/binary/rows.h"

namespace sdm::test {
namespace {

std::string Saved(BinaryMemory& memory) {
  StringSink sink;
  StateWriter out(sink);
  memory.BeginSave(out)();
  return sink.bytes();
}

absl::StatusOr<std::unique_ptr<BinaryMemory>> Loaded(const BinaryConfig& config,
                                                     const std::string& bytes) {
  StringSource source(bytes);
  size_t allowed = 0;
  StateReader in(source, [&](size_t more) {
    return (allowed += more) < (64 << 20) ? absl::OkStatus() : absl::ResourceExhaustedError("");
  });
  return BinaryMemory::Load(in, config, config.AllLocations(), config.AllLocations(), SharedPool());
}

std::vector<std::unique_ptr<BinaryMemory>> OneOfEachKind(const Rows& patterns) {
  std::vector<std::unique_ptr<BinaryMemory>> memories;
  const BinaryOptions plain{.address_bits = 70, .locations = 3000, .nearest = 40};
  BinaryOptions independent = plain;
  independent.addresses = AddressKind::kIndependent;
  independent.writes = WriteMode::kCorrect;
  BinaryOptions evolving = plain;
  evolving.evolve = true;
  evolving.locations = 200;
  for (const BinaryOptions& options : {plain, independent, evolving}) {
    memories.push_back(MakeMemory(options));
  }
  memories.push_back(MakeSeededMemory(plain, patterns));
  return memories;
}

TEST(Save, TakesTheStateAtItsStartWhileWritesGoOn) {
  Random random(1, 0);
  Rows before = RandomRows(300, 70, random);
  before.resize(500, before[0]);  // Widens some rows.
  const Rows after = RandomRows(300, 70, random);
  for (const auto& memory : OneOfEachKind(before)) {
    Write(*memory, before, before);
    const std::string at_rest = Saved(*memory);

    StringSink sink;
    StateWriter out(sink);
    const std::function<void()> finish = memory->BeginSave(out);
    const Rows first(after.begin(), after.begin() + 20);
    const Rows rest(after.begin() + 20, after.end());
    Write(*memory, first, first);
    std::thread saver(finish);
    Write(*memory, rest, rest, 3);
    saver.join();

    const auto copy = Loaded(memory->config(), sink.bytes()).value();
    EXPECT_TRUE(Saved(*copy) == at_rest);
    Write(*copy, after, after);
    EXPECT_TRUE(Saved(*copy) == Saved(*memory));
  }
}

TEST(Load, RefusesOrSurvivesDamagedBytes) {
  Random random(2, 0);
  const Rows items = RandomRows(3, 70, random);
  for (const auto& memory : OneOfEachKind(items)) {
    Write(*memory, items, items);
    const std::string good = Saved(*memory);
    EXPECT_FALSE(Loaded(memory->config(), good.substr(0, good.size() - 1)).ok());
    for (int round = 0; round < 100; ++round) {
      std::string bad = good;
      bad[random.Below(round % 2 == 0 ? 60 : bad.size())] ^= static_cast<char>(1 << round % 8);
      const auto loaded = Loaded(memory->config(), bad);
      if (loaded.ok() && (*loaded)->config().address_bits == 70) {
        EXPECT_EQ(Read(**loaded, items).size(), items.size());
      }
    }
  }
}

TEST(Counters, WidenToSixtyFourBits) {
  const auto memory = MakeMemory({.address_bits = 1, .locations = 1, .nearest = 1});
  std::string bytes = Saved(*memory);
  bytes.resize(bytes.size() - sizeof(uint32_t));
  StringSink record;
  StateWriter out(record);
  out.Put<uint32_t>(0);
  out.Put<uint8_t>(2);
  out.Put<uint64_t>(INT32_MAX);
  out.Put<uint64_t>(INT32_MAX);
  out.Put<int32_t>(INT32_MAX);
  CounterStore::SaveEnd(out);

  const auto full = Loaded(memory->config(), bytes + record.bytes()).value();
  Write(*full, {{1}, {1}}, {{1}, {1}});
  EXPECT_EQ(Loaded(full->config(), Saved(*full)).value()->counters().row(0)[0],
            int64_t{INT32_MAX} + 2);
}

TEST(WritePlan, BoundsTheGrowthAndIsZeroWithoutNeed) {
  Random random(3, 0);
  const auto memory = MakeMemory({.address_bits = 64, .locations = 500, .nearest = 10});
  const Packed hot(Rows(100, RandomRows(1, 64, random)[0]));
  const WritePlan first = memory->PlanWrite({hot.view(), hot.view()}, 0).value();
  const WritePlan second = memory->PlanWrite({hot.view(), hot.view()}, 100).value();
  EXPECT_EQ(first.growth_bytes, 0);
  const size_t bytes_before = memory->Bytes();
  memory->Apply(first);
  memory->Apply(second);
  EXPECT_EQ(memory->Bytes() - bytes_before, 10 * 64 * sizeof(int16_t));
  EXPECT_EQ(second.growth_bytes, memory->Bytes() - bytes_before);
}

TEST(Addresses, AreThoseThatStoredMemoriesDependOn) {
  const auto fingerprint = [](AddressKind kind) {
    const auto memory =
        MakeMemory({.address_bits = 1100, .locations = 2000, .addresses = kind, .seed = 7});
    uint64_t hash = 0;
    for (const uint32_t location : {0, 1, 1023, 1024, 1999}) {
      for (const uint8_t bit : AddressOf(*memory, location)) hash = hash * 31 + bit;
    }
    return hash;
  };
  EXPECT_EQ(fingerprint(AddressKind::kGenerated), 13916316922991895987U);
  EXPECT_EQ(fingerprint(AddressKind::kIndependent), 1394699412132715494U);
}

// The table is large enough for concurrent reads to share their passes over it.
TEST(Concurrency, ReadersSeeWholeBatchesAndDoNotStarveTheWriter) {
  Random random(4, 0);
  const auto memory = MakeMemory({.address_bits = 1000,
                                  .data_bits = 1,
                                  .locations = 140'000,
                                  .nearest = 5,
                                  .addresses = AddressKind::kIndependent});
  const Rows addresses = RandomRows(4, 1000, random);
  FairSharedMutex mutex;
  std::atomic<bool> done = false;
  std::vector<std::jthread> readers;
  for (const Bits& address : addresses) {
    readers.emplace_back([&] {
      while (!done) {
        const std::shared_lock lock(mutex);
        const double sum =
            Read(*memory, {address}, {.rule = ReadRule::kSum, .with_sums = true})[0].sums[0];
        EXPECT_EQ(sum, 5 * memory->totals().rows / addresses.size());
      }
    });
  }
  const Packed at(addresses);
  const Packed ones(Rows(addresses.size(), Bits{1}));
  for (int batch = 0; batch < 20; ++batch) {
    const WritePlan plan = memory->PlanWrite({at.view(), ones.view()}, 0).value();
    const std::lock_guard lock(mutex);
    memory->Apply(plan);
  }
  done = true;
}

}  // namespace
}  // namespace sdm::test
