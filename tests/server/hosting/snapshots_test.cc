// Snapshots beside other calls, and when the Snapshotter takes them.

#include "server/memory/snapshotter.h"
#include "server/storage/chunks.h"
#include "tests/server/hosting/fixture.h"

namespace sdm::server {
namespace {

using SnapshotTest = HostTest;

TEST_F(SnapshotTest, ChangesGoOnDuringASnapshotAndStayInTheLog) {
  const auto local = Create();
  HostedMemory& memory = *local->memory();
  ASSERT_OK(Change(*local, "add before").status());
  Breakpoint saving;
  ListModel::during_save = [&] { saving.Hit(); };
  std::jthread saver([&] { EXPECT_OK(memory.Snapshot()); });
  saving.AwaitHit();
  EXPECT_OK(Change(*local, "add during").status());
  EXPECT_EQ(memory.Snapshot().code(), Code::kAborted);
  memory.AwaitSnapshot([&] { saving.Resume(); });

  EXPECT_EQ(memory.vitals().snapshot_position, 1);
  EXPECT_EQ(disk_.Changes("a"), Items{"add during"});
  const auto reopened = Reopen();
  EXPECT_EQ(ItemsOf(*reopened->memory()), (Items{"before", "during"}));
  EXPECT_EQ(reopened->memory()->vitals().log_bytes, memory.vitals().log_bytes);
}

TEST_F(SnapshotTest, EachSnapshotBesideWritersIsOfOnePosition) {
  const auto local = Create();
  HostedMemory& memory = *local->memory();
  std::atomic<int> writing = 3;
  InParallel(5, [&](int thread) {
    if (thread < 3) {
      for (int i = 0; i < 100; ++i) {
        const std::string item = absl::StrCat(thread, " ", i);
        EXPECT_OK(Change(*local, "add " + item, item).status());
      }
      --writing;
      return;
    }
    do {
      const std::unique_ptr<File> file = memory.OpenFreshSnapshot().value();
      SnapshotReader reader(*file);
      const MemoryState saved = reader.ReadState(reader.ReadHeader().value(), host_).value();
      Items prefix = ItemsOf(memory);
      if (prefix.size() > saved.position) {
        EXPECT_EQ(saved.requests.Find({prefix[saved.position], 0}).value(), std::nullopt);
      }
      prefix.resize(saved.position);
      EXPECT_EQ(dynamic_cast<const ListModel&>(*saved.model).items(), prefix);
    } while (writing > 0);
  });
  EXPECT_EQ(ItemsOf(*Reopen()->memory()), ItemsOf(memory));
}

TEST_F(SnapshotTest, CloseStopsASnapshotAndLeavesTheEarlierOne) {
  const auto local = Create();
  ASSERT_OK(Change(*local, "add x").status());
  Breakpoint saving;
  ListModel::during_save = [&] {
    saving.Hit();
    while (!local->memory()->closed()) std::this_thread::yield();
  };
  const std::jthread saver([&] { EXPECT_EQ(local->memory()->Snapshot().code(), Code::kNotFound); });
  saving.AwaitHit();
  saving.Resume();
  local->Close();
  const auto reopened = Reopen();
  EXPECT_EQ(reopened->memory()->vitals().snapshot_position, 0);
  EXPECT_EQ(ItemsOf(*reopened->memory()), Items{"x"});
}

TEST_F(SnapshotTest, AStreamedSnapshotEndsWithItsReaderAndHoldsUpNoChange) {
  const auto local = Create();
  const Items items(4, std::string(kChunkBytes, 'x'));
  for (const std::string& item : items) ASSERT_OK(Change(*local, "add " + item).status());
  const auto stream = [&] {
    return ChunksWrittenBy(std::bind_front(&HostedMemory::WriteSnapshot, local->memory()));
  };
  ASSERT_OK(stream()().status());  // This reader leaves after one chunk.

  ChunkSource source(stream());
  SnapshotReader reader(source);
  const SnapshotHeader header = reader.ReadHeader().value();
  EXPECT_OK(Change(*local, "add later").status());
  EXPECT_TRUE(
      dynamic_cast<const ListModel&>(*reader.ReadState(header, host_).value().model).items() ==
      items);
}

class SnapshotterTest : public HostTest {
 protected:
  static constexpr size_t kLogBytes = 1000;

  // A new memory with one change, which takes `work` to apply.
  LocalMemory& Changed(const std::string& change, absl::Duration work = absl::ZeroDuration()) {
    LocalMemory& local = *all_.emplace_back(Create(absl::StrCat(all_.size())));
    ListModel::during_apply = [this, work] { clock_.SleepFor(work); };
    EXPECT_OK(Change(local, change).status());
    ListModel::during_apply = nullptr;
    return local;
  }

  // Lets time pass and runs a round. Returns a letter for each memory: is it Saved or Logged?
  std::string After(absl::Duration time) {
    clock_.SleepFor(time);
    snapshotter_.SaveDue();
    return States();
  }

  std::string States() {
    std::string states;
    for (const auto& local : all_)
      states += disk_.Changes(local->memory()->id()).empty() ? 'S' : 'L';
    return states;
  }

  Snapshotter::Memories List() const {
    Snapshotter::Memories memories;
    for (const auto& local : all_) memories.emplace_back(local->memory());
    return memories;
  }

  const std::string long_change_ = "add " + std::string(kLogBytes, 'x');
  std::vector<std::shared_ptr<LocalMemory>> all_;
  Snapshotter snapshotter_{[this] { return List(); }, {kLogBytes, absl::Seconds(1)}, clock_};
};

TEST_F(SnapshotterTest, ALongOrSlowLogIsSavedAtOnceAndAnyOtherOnceItIsIdle) {
  Changed("add slow", absl::Milliseconds(1100));
  Changed(long_change_);
  Changed("add quick");
  EXPECT_EQ(After(absl::Seconds(0)), "SSL");
  EXPECT_EQ(After(absl::Seconds(4)), "SSL");
  EXPECT_EQ(After(absl::Seconds(2)), "SSS");
  ListModel::during_save = [] { ADD_FAILURE() << "nothing has changed"; };
  After(absl::Hours(1));
}

TEST_F(SnapshotterTest, ErasedDataLeavesEvenABusyMemorysLog) {
  Changed("add x");
  Changed("erase x");
  for (int second = 1; second <= 11; ++second) {
    for (const auto& local : all_) ASSERT_OK(Change(*local, "add y").status());
    EXPECT_EQ(After(absl::Seconds(1)), second <= 10 ? "LL" : "LS") << second;
  }
}

TEST_F(SnapshotterTest, TheSlowestAreSavedUntilAllTogetherReplayInTime) {
  for (const int milliseconds : {700, 950, 800, 900, 850, 750}) {  // 4,950 of 4,000.
    Changed("add x", absl::Milliseconds(milliseconds));
  }
  EXPECT_EQ(After(absl::Seconds(0)), "LSLLLL");
}

TEST_F(SnapshotterTest, ManyIdleMemoriesDoNotHoldUpOneThatFallsDue) {
  for (int i = 0; i < 4; ++i) Changed("add x");
  ListModel::during_save = [this] { clock_.SleepFor(absl::Seconds(2)); };
  EXPECT_EQ(std::ranges::count(After(absl::Seconds(6)), 'S'), 1);
  Changed(long_change_);
  const std::string states = After(absl::Seconds(0));
  EXPECT_EQ(std::ranges::count(states, 'S'), 2);
  EXPECT_EQ(states.back(), 'S');
}

TEST_F(SnapshotterTest, FailuresBackOffUpToFiveMinutesAndASuccessEndsThat) {
  LocalMemory& local = Changed("erase x");
  const absl::Time start = clock_.Now();
  std::vector<int64_t> tries;
  disk_.before_trim = [&](uint64_t /*position*/) {
    tries.push_back(absl::ToInt64Seconds(clock_.Now() - start));
    return tries.size() == 8 ? absl::OkStatus() : absl::ResourceExhaustedError("full");
  };
  for (int i = 0; i < 120; ++i) After(absl::Seconds(10));
  EXPECT_EQ(tries, (std::vector<int64_t>{10, 20, 40, 80, 160, 320, 620, 920}));

  ASSERT_OK(Change(local, "erase y").status());
  for (int i = 0; i < 3; ++i) After(absl::Seconds(10));
  EXPECT_EQ(tries.size(), 10);
}

TEST_F(SnapshotterTest, AFailedSnapshotKeepsTheLogAndIsReported) {
  const HostedMemory& memory = *Changed(long_change_).memory();
  std::filesystem::rename(root_ / "0", root_ / "away");
  EXPECT_EQ(After(absl::Seconds(0)), "L");
  EXPECT_TRUE(memory.vitals().snapshot_failed);
  std::filesystem::rename(root_ / "away", root_ / "0");
  EXPECT_EQ(After(absl::Seconds(9)), "L");
  EXPECT_EQ(After(absl::Seconds(1)), "S");
  EXPECT_FALSE(memory.vitals().snapshot_failed);
}

TEST_F(SnapshotterTest, FinishGivesUpAfterAFewSecondsExceptOnErasedData) {
  for (const char* change : {"add x", "erase x", "erase x", "erase x"}) Changed(change);
  ListModel::during_save = [this] { clock_.SleepFor(absl::Seconds(3)); };
  snapshotter_.Finish();
  EXPECT_EQ(States(), "LSSS");
  EXPECT_EQ(ItemsOf(*Reopen("0")->memory()), Items{"x"});
}

TEST_F(SnapshotterTest, ItsThreadSavesBesideWriters) {
  LocalMemory& local = Changed("add x");
  snapshotter_.Start();
  InParallel(3, [&](int /*thread*/) {
    while (local.memory()->vitals().snapshot_position < 200) {
      ASSERT_OK(Change(local, "add x").status());
      snapshotter_.Notice(*local.memory());
      absl::SleepFor(absl::Microseconds(200));
    }
  });
  snapshotter_.Finish();
  EXPECT_EQ(States(), "S");
  EXPECT_EQ(ItemsOf(*Reopen("0")->memory()), ItemsOf(*local.memory()));
}

}  // namespace
}  // namespace sdm::server
