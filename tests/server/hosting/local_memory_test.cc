// A single server's memories and its registry, over a log that can stall and fail.

#include "common/load_id.h"
#include "server/memory/local_registry.h"
#include "tests/server/hosting/fixture.h"

// A Status drops its references inside Debian's Abseil, where ThreadSanitizer cannot see that.
extern "C" const char* __tsan_default_suppressions() { return "race:absl::*::Status::Unref\n"; }

namespace sdm::server {
namespace {

using LocalMemoryTest = HostTest;

TEST_F(LocalMemoryTest, ConcurrentChangesAndTheirRepeatsAreAppliedOnceInTheOrderOfTheLog) {
  constexpr int kWriters = 4;
  constexpr size_t kEach = 50;
  const auto local = Create();
  const HostedMemory& memory = *local->memory();
  // Two threads send each change, and one more reads.
  InParallel(2 * kWriters + 1, [&](int thread) {
    for (size_t i = 0; i < kEach; ++i) {
      if (thread == 2 * kWriters) {
        const auto model = memory.Read<ListModel>();
        ASSERT_EQ(model->items().size(), model.position());
        continue;
      }
      const std::string item = absl::StrCat(thread / 2, " ", i);
      const size_t length = std::stoul(Change(*local, "add " + item, item).value());
      ASSERT_EQ(memory.Read<ListModel>()->items().at(length - 1), item);
    }
  });
  Items logged = disk_.Changes("a");
  for (std::string& change : logged) change.erase(0, 4);
  EXPECT_EQ(logged.size(), kWriters * kEach);
  EXPECT_EQ(ItemsOf(memory), logged);
  EXPECT_EQ(memory.vitals().position, logged.size());
  EXPECT_EQ(budget_.reserved(), memory.vitals().ram_bytes);
  EXPECT_EQ(ItemsOf(*Reopen()->memory()), logged);
}

TEST_F(LocalMemoryTest, ARequestIsKnownAfterASnapshotAndAfterAReplay) {
  auto local = Create();
  ASSERT_EQ(Change(*local, "add saved", "first").value(), "1");
  ASSERT_OK(local->memory()->Snapshot());
  ASSERT_EQ(Change(*local, "add logged", "second").value(), "2");
  local = Reopen();
  EXPECT_EQ(Change(*local, "add saved", "first").value(), "1");
  EXPECT_EQ(Change(*local, "add logged", "second").value(), "2");
  EXPECT_EQ(Change(*local, "add other", "first").status().code(), Code::kInvalidArgument);
  EXPECT_EQ(disk_.Changes("a"), Items{"add logged"});
}

TEST_F(LocalMemoryTest, AChangeIsNotSeenBeforeItIsDurableAndReadsDoNotWaitForTheDisk) {
  const auto local = Create();
  Breakpoint sync;
  disk_.before_append = [&](auto /*records*/) {
    sync.Hit();
    return absl::OkStatus();
  };
  std::jthread writer([&] { EXPECT_OK(Change(*local, "add x").status()); });
  sync.AwaitHit();
  EXPECT_EQ(ItemsOf(*local->memory()), Items{});
  sync.Resume();
  writer.join();
  EXPECT_EQ(ItemsOf(*local->memory()), Items{"x"});
}

// A client marks the id of a first try, and drops the mark when it tries again.
TEST_F(LocalMemoryTest, AFirstTryAndItsRetryThatWaitForTheSameCommitAreAppliedOnce) {
  const auto local = Create();
  const std::string first_try = NewLoadId() + "/0";
  const Items ids = {first_try, std::string(AsRepeat(first_try))};
  Breakpoint sync;
  disk_.before_append = [&](auto /*records*/) {
    sync.Hit();
    return absl::OkStatus();
  };
  const std::jthread ahead([&] { EXPECT_OK(Change(*local, "add ahead").status()); });
  sync.AwaitHit();
  InParallel(3, [&](int i) {
    if (i < 2) {
      EXPECT_EQ(Change(*local, "add x", ids[i]).value(), "2");
    } else {
      absl::SleepFor(
          absl::Milliseconds(50));  // Any order must pass; this makes the hard one likely.
      sync.Resume();
    }
  });
  EXPECT_EQ(ItemsOf(*local->memory()), (Items{"ahead", "x"}));
}

class GroupCommitTest : public HostTest {
 protected:
  static constexpr int kWriters = 4;

  // Has the writers queue behind a slow append, until they have all shared the next one. That one
  // ends with `result`. Returns their outcomes.
  std::vector<absl::Status> CommitTogether(const std::string& change, const absl::Status& result) {
    for (absl::Duration wait = absl::Milliseconds(2); wait < absl::Minutes(1); wait *= 2) {
      name_ = RandomId();
      local_ = Create(name_);
      Breakpoint first;
      bool shared = false;
      disk_.before_append = [&](std::span<const LogRecord> records) {
        first.Hit();
        if (records.size() < kWriters) return absl::OkStatus();
        shared = true;
        return result;
      };
      std::vector<absl::Status> outcomes(kWriters);
      InParallel(kWriters + 2, [&](int i) {
        if (i == kWriters) return Change(*local_, "add first").IgnoreError();
        first.AwaitHit();
        if (i < kWriters) {
          outcomes[i] = Change(*local_, change, absl::StrCat(i)).status();
        } else {
          absl::SleepFor(wait);
          first.Resume();
        }
      });
      disk_.before_append = nullptr;
      if (shared) return outcomes;
    }
    ADD_FAILURE() << "waiting changes never shared an append";
    return {};
  }

  std::string name_;
  std::shared_ptr<LocalMemory> local_;
};

TEST_F(GroupCommitTest, OfChangesThatConflictOneWinsAndAReplayAgrees) {
  const auto outcomes = CommitTogether("add-new x", absl::OkStatus());
  EXPECT_EQ(std::ranges::count(outcomes, Code::kOk, &absl::Status::code), 1);
  EXPECT_EQ(std::ranges::count(outcomes, Code::kAlreadyExists, &absl::Status::code), kWriters - 1);
  const auto reopened = Reopen(name_);
  EXPECT_EQ(ItemsOf(*reopened->memory()), (Items{"first", "x"}));
  EXPECT_EQ(reopened->memory()->vitals().position, local_->memory()->vitals().position);
  for (int i = 0; i < kWriters; ++i) {
    EXPECT_EQ(Change(*reopened, "add-new x", absl::StrCat(i)).status(), outcomes.at(i));
  }
}

TEST_F(GroupCommitTest, AFullDiskRefusesTheWholeGroupAndLeavesNoTrace) {
  const absl::Status full = absl::ResourceExhaustedError("the disk is full");
  EXPECT_EQ(CommitTogether("add x", full), std::vector(kWriters, full));
  EXPECT_EQ(ItemsOf(*local_->memory()), Items{"first"});
  EXPECT_EQ(budget_.reserved(), local_->memory()->vitals().ram_bytes);
  EXPECT_EQ(Change(*local_, "add y", "0").value(), "2") << "the request id is free again";
  EXPECT_EQ(ItemsOf(*Reopen(name_)->memory()), (Items{"first", "y"}));
}

TEST_F(LocalMemoryTest, AfterAFailedSyncOnlyARestartTellsWhetherTheChangeIsIn) {
  auto local = Create();
  ASSERT_OK(Change(*local, "add sure", "sure").status());
  disk_.after_append = [] { return absl::InternalError("the sync failed"); };
  EXPECT_EQ(Change(*local, "add unsure", "unsure").status().code(), Code::kInternal);
  disk_.after_append = nullptr;

  EXPECT_EQ(Change(*local, "add unsure", "unsure").status().code(), Code::kFailedPrecondition);
  EXPECT_EQ(Change(*local, "add sure", "sure").value(), "1");
  EXPECT_EQ(ItemsOf(*local->memory()), Items{"sure"});
  ASSERT_OK(local->memory()->Snapshot());
  EXPECT_EQ(disk_.Changes("a").size(), 2) << "a log that has failed is left alone";

  local = Reopen();
  EXPECT_EQ(Change(*local, "add unsure", "unsure").value(), "2");
  EXPECT_EQ(ItemsOf(*local->memory()), (Items{"sure", "unsure"}));
}

TEST_F(LocalMemoryTest, ARefusedChangeIsNeverLogged) {
  const auto local = Create();
  ASSERT_OK(Change(*local, "add x").status());
  EXPECT_EQ(Change(*local, "add-new x").status().code(), Code::kAlreadyExists);
  EXPECT_EQ(local->Change({}, "add y", [] { return true; }).status().code(), Code::kCancelled);
  Reservation the_rest(budget_);
  ASSERT_OK(the_rest.Grow(kBudgetBytes - budget_.reserved()));
  EXPECT_EQ(Change(*local, "add y").status().code(), Code::kResourceExhausted);
  EXPECT_OK(Change(*local, "erase x").status()) << "that is the way out of a full budget";
  EXPECT_EQ(disk_.Changes("a"), (Items{"add x", "erase x"}));
}

TEST_F(LocalMemoryTest, AReplayUpgradesOlderChangesAndStopsAtNewerOnes) {
  const auto replay = [&](uint32_t version, absl::string_view change) {
    const std::string name = RandomId();
    Create(name);
    const LogRecord records[] = {{1, version, "", 0, change}, {2, 2, "", 0, "add last"}};
    EXPECT_OK(disk_.NewLog(name)->Append(records));
    return LocalMemory::Open(root_ / name, host_);
  };
  EXPECT_EQ(ItemsOf(*replay(1, "old").value()->memory()), (Items{"old", "last"}));
  EXPECT_EQ(replay(2, "sort").status().code(), Code::kUnimplemented);
  EXPECT_EQ(replay(3, "add x").status().code(), Code::kFailedPrecondition);
}

TEST_F(LocalMemoryTest, CloseLetsNoChangeThroughAndLosesNoneThatWasAcknowledged) {
  const auto local = Create();
  std::atomic<size_t> acknowledged = 0;
  size_t logged = 0;
  InParallel(4, [&](int thread) {
    while (thread > 0 && Change(*local, "add x").ok()) ++acknowledged;
    if (thread > 0) return;
    while (acknowledged < 20) std::this_thread::yield();
    local->Close();
    logged = disk_.Changes("a").size();
  });
  EXPECT_EQ(logged, acknowledged);
  EXPECT_EQ(ItemsOf(*Reopen()->memory()).size(), acknowledged);
}

// The tests above rely on the fake being like the real one.
TEST_F(LocalMemoryTest, TheFakeLogAndSqliteKeepTheSameRecords) {
  for (const auto& new_log : {host_.new_log, decltype(host_.new_log)(NewSqliteLog)}) {
    const auto replay = [&](uint64_t after) {
      std::string seen;
      const absl::Status status = new_log(root_)->Replay(after, [&](const LogRecord& record) {
        absl::StrAppend(&seen, record.position, record.request_id, record.digest, record.change);
        return absl::OkStatus();
      });
      return status.ok() ? seen : absl::StatusCodeToString(status.code());
    };
    std::unique_ptr<Log> log = new_log(root_);
    ASSERT_OK(log->Create(4));
    ASSERT_OK(log->Append({{{5, 1, "a", 1, "x"}, {6, 1, "", 2, "y"}}}));
    log->CloseFiles();
    ASSERT_OK(log->Append({{{7, 1, "c", 3, "z"}}}));
    ASSERT_OK(log->Trim(5));
    log = nullptr;
    EXPECT_EQ(replay(4), "DATA_LOSS");
    EXPECT_EQ(replay(5), "62y7c3z");
    EXPECT_EQ(replay(7), "");
  }
}

class LocalRegistryTest : public HostTest {
 protected:
  LocalRegistryTest() { Restart(); }

  void Restart(size_t max_memories = 100) {
    registry_ = nullptr;
    registry_ = LocalRegistry::Open(DataDirectory::Lock(root_).value(), host_,
                                    {max_memories, /*snapshot_log_bytes=*/1000})
                    .value();
  }

  absl::StatusOr<Listing> Add(const std::string& name, const std::string& request_id = "",
                              IfTaken if_taken = IfTaken::kRefuse) {
    return registry_->Create(name, {request_id, 0}, if_taken, [&] {
      ++builds_;
      return EmptyList(name);
    });
  }

  // The name, id and items of each memory.
  std::vector<Items> Contents() {
    std::vector<Items> all;
    for (const auto& [identity, memory] : registry_->List("", 100)) {
      all.push_back({identity.name, identity.id});
      all.push_back(ItemsOf(*memory.value()));
    }
    return all;
  }

  size_t Folders() const {
    return std::ranges::count_if(std::filesystem::directory_iterator(root_ / "memories"),
                                 [](const auto& item) { return item.is_directory(); });
  }

  std::atomic<int> builds_ = 0;
  std::unique_ptr<LocalRegistry> registry_;
};

TEST_F(LocalRegistryTest, ConcurrentRepeatsOfACreateBuildOneMemory) {
  Items ids(4);
  InParallel(4, [&](int i) { ids[i] = Add("a", "request").value().identity.id; });
  EXPECT_EQ(ids, Items(4, registry_->Find("a").value().identity.id));
  EXPECT_EQ(builds_, 1);
}

TEST_F(LocalRegistryTest, ConcurrentCreatesNeverPassTheLimit) {
  Restart(/*max_memories=*/2);
  InParallel(6, [&](int i) { Add(absl::StrCat("m", i)).IgnoreError(); });
  EXPECT_LE(registry_->List("", 100).size(), 2);
  for (int i = 0; i < 6; ++i) Add(absl::StrCat("m", i)).IgnoreError();
  EXPECT_EQ(registry_->List("", 100).size(), 2);
}

TEST_F(LocalRegistryTest, WhatRacingCallsLeaveIsWhatARestartFinds) {
  InParallel(5, [&](int thread) {
    for (int i = 0; i < (thread < 3 ? 12 : 300); ++i) {
      const std::string name = i % 2 == 0 ? "a" : "b";
      if (thread == 0) Add(name, "", IfTaken::kReplace).IgnoreError();
      if (thread == 1) registry_->Rename(name, "", name == "a" ? "b" : "a", {}).IgnoreError();
      if (thread == 2)
        (i % 3 == 0 ? registry_->Delete(name, "", "") : Add(name).status()).IgnoreError();
      if (const auto found = registry_->Find(name); thread >= 3 && found.ok()) {
        const absl::Status status =
            registry_->Change(**found->memory, {}, "add x", NeverCancelled).status();
        EXPECT_TRUE(status.ok() || absl::IsNotFound(status) || IsReplaced(status)) << status;
      }
    }
  });
  const std::vector<Items> before = Contents();
  EXPECT_EQ(Folders(), registry_->List("", 100).size());
  Restart();
  EXPECT_EQ(Contents(), before);
}

TEST_F(LocalRegistryTest, AReplaceThatTheCatalogueCannotLogChangesNothing) {
  ASSERT_OK(Add("a").status());
  const std::vector<Items> before = Contents();
  disk_.before_append = [](auto /*records*/) { return absl::ResourceExhaustedError("full"); };
  EXPECT_EQ(Add("a", "", IfTaken::kReplace).status().code(), Code::kResourceExhausted);
  EXPECT_EQ(Folders(), 1);
  EXPECT_EQ(Contents(), before);
  Restart();
  EXPECT_EQ(Contents(), before);
}

TEST_F(LocalRegistryTest, ACreateWhoseSyncFailedKeepsItsFilesForTheRestart) {
  disk_.after_append = [] { return absl::InternalError("the sync failed"); };
  EXPECT_EQ(Add("a", "request").status().code(), Code::kInternal);
  disk_.after_append = nullptr;
  Restart();
  EXPECT_OK(Add("a", "request").value().memory.status());
  EXPECT_EQ(builds_, 1);
}

}  // namespace
}  // namespace sdm::server
