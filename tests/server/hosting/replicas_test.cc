// Several servers' replicas of one memory, over one fake etcd. Except in the last test, background
// jobs run only when a test calls them.

#include <random>

#include "server/cluster/replicas/maintenance.h"
#include "server/storage/chunks.h"
#include "tests/server/fakes/fake_etcd.h"
#include "tests/server/hosting/fixture.h"

namespace sdm::server::cluster {
namespace {

constexpr uint64_t kLogBudget = 256 << 10;

absl::Status NoAnswer() { return absl::UnavailableError("etcd did not answer"); }

// The parts of a server that replicate. Its address is its folder.
struct Server {
  Server(KeyValueStore& etcd, const Host& host, const std::filesystem::path& folder,
         Membership::Connect connect)
      : connection(etcd),
        members(store, store.Open(/*shards=*/1).value(), NewMember(), std::move(connect)),
        replicas(folder, host, nullptr, store, members, kLogBudget),
        maintenance(replicas, members, /*snapshot_log_bytes=*/SIZE_MAX) {
    std::filesystem::create_directory(folder);
  }
  ~Server() { members.Leave(); }

  static wire::Member NewMember() {
    wire::Member member;
    member.set_run(RandomId());
    return member;
  }

  // One round of a background job, with a fresh view.
  void Run(void (Maintenance::*job)()) {
    ASSERT_OK(members.FreshView().status());
    (maintenance.*job)();
  }

  // The replica, with every change acknowledged so far.
  absl::StatusOr<std::shared_ptr<Replica>> Find(const std::string& name = "a") {
    SDM_ASSIGN_OR_RETURN(const wire::Listed listed, store.Find(name));
    SDM_ASSIGN_OR_RETURN(std::shared_ptr<Replica> replica, replicas.Serving(listed.entry()));
    SDM_RETURN_IF_ERROR(replica->CatchUp(listed.head().position()));
    return replica;
  }

  FakeConnection connection;
  Store store{connection, "test"};
  Membership members;
  Replicas replicas;
  Maintenance maintenance;
};

// The answer to a CopyRequest.
class SnapshotStream final : public Stream {
 public:
  SnapshotStream(const Replicas& replicas, const wire::Entry& entry)
      : chunks_(Open(replicas, entry)) {}

  bool Write(const Message& /*request*/) override { return false; }
  void EndWrites() override {}
  absl::StatusOr<bool> Read(Message& response) override {
    SDM_RETURN_IF_ERROR(chunks_.status());
    SDM_ASSIGN_OR_RETURN(*dynamic_cast<wire::Bytes&>(response).mutable_data(), (*chunks_)());
    return true;
  }

 private:
  static absl::StatusOr<Chunks> Open(const Replicas& replicas, const wire::Entry& entry) {
    SDM_ASSIGN_OR_RETURN(const auto replica, replicas.Serving(entry));
    SDM_ASSIGN_OR_RETURN(auto file, replica->memory()->OpenFreshSnapshot());
    return ChunksOf(std::move(file));
  }

  absl::StatusOr<Chunks> chunks_;
};

// Calls another server's replicas directly.
class LocalChannel final : public Channel {
 public:
  explicit LocalChannel(const Replicas& replicas) : replicas_(replicas) {}

  absl::Status Call(const Message& request, Message& response, const Header& /*header*/,
                    absl::Duration /*timeout*/) override {
    for (const wire::Entry& entry : dynamic_cast<const wire::SurveyRequest&>(request).entries()) {
      replicas_.Survey(entry, *dynamic_cast<wire::SurveyResponse&>(response).add_reports());
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Stream> Open(const Message& first, const Header& /*header*/,
                               Watch /*watch*/) override {
    return std::make_unique<SnapshotStream>(replicas_,
                                            dynamic_cast<const wire::CopyRequest&>(first).entry());
  }

 private:
  const Replicas& replicas_;
};

class ReplicasTest : public HostTest {
 protected:
  static constexpr int kServers = 3;

  void SetUp() override {
    for (int i = 0; i < kServers; ++i) Start(i);
    entry_.set_name("a");
    entry_.set_id(RandomId());
    entry_.set_kind("list");
    const int64_t staged_at =
        servers_[0]->store.Stage(entry_.id(), servers_[0]->members.lease()).value();
    for (auto& server : servers_) ASSERT_OK(server->replicas.Install(entry_, EmptyList("a")));
    ASSERT_OK(servers_[0]->store.Add(entry_, staged_at, {}, IfTaken::kRefuse).status());
  }

  // Or restarts it, with the files that it has.
  void Start(int i) {
    servers_[i].reset();
    servers_[i].emplace(etcd_, host_, root_ / absl::StrCat(i), [this](const std::string& address) {
      return std::make_shared<LocalChannel>(servers_[std::stoi(address)]->replicas);
    });
    ASSERT_OK(servers_[i]->members.Announce(absl::StrCat(i)));
  }

  // It is not caught up first.
  Replica& At(int i) { return *servers_[i]->replicas.Find(entry_.id()); }
  wire::Listed Listed() { return servers_[0]->store.Find("a").value(); }

  void ExpectEverywhere(const Items& items, const std::string& name = "a") {
    for (auto& server : servers_) EXPECT_EQ(ItemsOf(*server->Find(name).value()->memory()), items);
  }

  // The client's first try took effect unanswered, and its second came after `meanwhile`.
  void RepeatNextWrite(
      int i, const std::function<void()>& meanwhile = [] {}) {
    servers_[i]->connection.OnNextWrite([this, meanwhile](const Transaction& transaction) {
      EXPECT_TRUE(etcd_.Run(transaction)->succeeded());
      meanwhile();
      return Repeated(transaction);
    });
  }

  Result Repeated(const Transaction& transaction) {
    Result result = etcd_.Run(transaction).value();
    result.repeated = true;
    return result;
  }

  // Makes the log long enough to be trimmed.
  Items AddLongItems(int count) {
    Items items;
    for (int i = 0; i < count; ++i) {
      items.push_back(std::string(kLogBudget / 16, 'x') + absl::StrCat(i));
      EXPECT_OK(Change(At(0), "add " + items.back()).status());
    }
    return items;
  }

  void FollowAndTrim(int i) {
    servers_[i]->Run(&Maintenance::Follow);
    servers_[i]->Run(&Maintenance::Trim);
  }

  // Two threads a server add distinct items, and try each at one server after another until it is
  // acknowledged. Checks that all servers end with each item once, where its outcome said.
  void WriteFromAllServers(int each, const std::string& padding = "") {
    Items expected(2 * kServers * each);
    InParallel(2 * kServers, [&](int thread) {
      for (int i = 0; i < each; ++i) {
        const std::string id = absl::StrCat(thread, " ", i);
        absl::StatusOr<std::string> outcome = NoAnswer();
        for (int server = thread; absl::IsUnavailable(outcome.status()); ++server) {
          const auto replica = servers_[server % kServers]->Find();
          outcome = replica.ok() ? Change(**replica, absl::StrCat("add ", id, padding), id)
                                 : replica.status();
          if (!outcome.ok()) absl::SleepFor(absl::Milliseconds(1));
        }
        expected.at(std::stoul(outcome.value()) - 1) = id + padding;
      }
    });
    ExpectEverywhere(expected);
  }

  FakeEtcd etcd_;
  std::array<std::optional<Server>, kServers> servers_;
  wire::Entry entry_;
};

TEST_F(ReplicasTest, AllApplyConcurrentChangesInOneOrder) { WriteFromAllServers(15); }

TEST_F(ReplicasTest, NothingIsLostOrDoubledWhenCallsToEtcdAreLostRepeatedOrLate) {
  for (int i = 0; i < kServers; ++i) {
    // A server has one append in flight, so the state needs no lock.
    auto state =
        std::make_shared<std::pair<std::mt19937, std::optional<Transaction>>>(i, std::nullopt);
    const auto fault = [this, state](const Transaction& transaction) -> absl::StatusOr<Result> {
      auto& [random, late] = *state;
      if (late) etcd_.Run(*std::exchange(late, std::nullopt)).IgnoreError();
      switch (random() % 12) {
        case 0:
          late = transaction;
          return NoAnswer();
        case 1:
          etcd_.Run(transaction).IgnoreError();
          return NoAnswer();
        case 2:
          etcd_.Run(transaction).IgnoreError();
          std::this_thread::yield();
          return Repeated(transaction);
        case 3:
          return Repeated(transaction);  // The first try never arrived.
        default:
          return etcd_.Run(transaction);
      }
    };
    servers_[i]->connection.OnNextWrite(fault, /*and_all_others=*/true);
  }
  WriteFromAllServers(12);
}

TEST_F(ReplicasTest, AWriterKnowsItsOwnRecordAfterALostAnswerEvenWithoutARequestId) {
  ASSERT_OK(Change(At(0), "add first").status());
  RepeatNextWrite(0, [&] { EXPECT_EQ(Change(At(1), "add x").value(), "3"); });
  EXPECT_EQ(Change(At(0), "add x").value(), "2");
  ExpectEverywhere({"first", "x", "x"});
}

TEST_F(ReplicasTest, AWriterDoesNotTakeAnEqualRecordOfAnotherForItsOwn) {
  ASSERT_OK(Change(At(0), "add first").status());
  servers_[0]->connection.OnNextWrite([&](const Transaction& transaction) {
    EXPECT_EQ(Change(At(1), "add x").value(), "2");
    return Repeated(transaction);
  });
  EXPECT_EQ(Change(At(0), "add x").value(), "3");
  ExpectEverywhere({"first", "x", "x"});
}

TEST_F(ReplicasTest, AWriterWhoseRecordMayHaveBeenTrimmedDoesNotAppendItAgain) {
  ASSERT_OK(Change(At(0), "add first").status());
  RepeatNextWrite(0, [&] { EXPECT_OK(At(1).log().Trim(Listed(), 2)); });
  EXPECT_EQ(Change(At(0), "add x").status().code(), Code::kUnavailable);
  EXPECT_EQ(Listed().head().position(), 2);
}

TEST_F(ReplicasTest, AnAppendThatArrivesAfterItsPlaceIsTakenChangesNothing) {
  ASSERT_OK(Change(At(0), "add first").status());
  Transaction late;
  servers_[0]->connection.OnNextWrite([&](const Transaction& transaction) {
    late = transaction;
    return NoAnswer();
  });
  EXPECT_EQ(Change(At(0), "add late").status().code(), Code::kUnavailable);
  ASSERT_OK(Change(At(1), "add second").status());
  EXPECT_FALSE(etcd_.Run(late)->succeeded());
  ExpectEverywhere({"first", "second"});
}

TEST_F(ReplicasTest, AChangeThatOnlyAStaleReplicaAcceptsIsRefusedByAll) {
  ASSERT_EQ(Change(At(0), "add-new x", "request").value(), "1");
  EXPECT_EQ(Change(At(1), "add-new x").status().code(), Code::kAlreadyExists);
  EXPECT_EQ(Change(At(2), "add-new x", "request").value(), "1") << "a repeat is no conflict";
  EXPECT_EQ(Listed().head().position(), 3);
  ExpectEverywhere({"x"});
}

TEST_F(ReplicasTest, AReplicaStopsAtAChangeThatItDoesNotKnowAndAppliesNoneAfterIt) {
  ASSERT_OK(Change(At(0), "add before").status());
  wire::Batch batch;
  for (const char* change : {"sort", "add after"}) {
    wire::Batch::Record& record = *batch.add_records();
    record.set_ticket(RandomId());
    record.set_version(kListKind.version);
    record.set_change(change);
  }
  ASSERT_OK(EtcdLog(servers_[0]->store, "a", entry_.id(), "").Append(batch));
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(servers_[1]->Find().status().code(), Code::kUnavailable);
    EXPECT_EQ(At(1).problem().code(), Code::kUnimplemented);
    EXPECT_EQ(ItemsOf(*At(1).memory()), Items{"before"});
    EXPECT_EQ(At(1).memory()->vitals().position, 1);
    Start(1);
    servers_[1]->Run(&Maintenance::Recover);
  }
}

TEST_F(ReplicasTest, ADamagedRecordIsNotApplied) {
  ASSERT_OK(Change(At(0), "add x").status());
  const std::string key = servers_[0]->store.layout().Batch(entry_.id(), 1);
  std::string value = etcd_.Run(Transaction().Get({key}))->found(0)[0].value();
  value[value.find("add x") + 4] = 'y';
  ASSERT_OK(etcd_.Run(Transaction().Put(key, value)).status());
  EXPECT_EQ(servers_[1]->Find().status().code(), Code::kUnavailable);
  EXPECT_EQ(At(1).problem().code(), Code::kDataLoss);
  EXPECT_EQ(ItemsOf(*At(1).memory()), Items{});
}

TEST_F(ReplicasTest, APinKeepsAReplicaAtItsPositionForAsLongAsItsOwnerLives) {
  ASSERT_OK(servers_[1]->members.FreshView().status());
  Replica::Pin pin(At(1), servers_[2]->members.self().run());
  for (const char* change : {"add 1", "add 2", "add 3"}) ASSERT_OK(Change(At(0), change).status());
  std::jthread reader(
      [&] { EXPECT_EQ(ItemsOf(*servers_[1]->Find().value()->memory()).size(), 3); });
  EXPECT_EQ(pin.MoveTo(2), 2);
  EXPECT_OK(At(1).CatchUp(2));
  servers_[1]->Run(&Maintenance::Follow);
  EXPECT_EQ(ItemsOf(*At(1).memory()), (Items{"1", "2"}));
  EXPECT_EQ(pin.MoveTo(1), 2) << "it cannot go back";
  servers_[2].reset();
}

TEST_F(ReplicasTest, TheLogIsTrimmedOnlyOnceEveryLiveReplicaHasSavedIt) {
  const Items items = AddLongItems(3);
  FollowAndTrim(0);
  FollowAndTrim(1);
  servers_[2]->Run(&Maintenance::Follow);
  FollowAndTrim(0);
  EXPECT_EQ(Listed().entry().floor(), 0);
  FollowAndTrim(2);
  EXPECT_EQ(Listed().entry().floor(), 3);
  EXPECT_EQ(LogBytes(Listed()), 0);
  EXPECT_EQ(
      etcd_.Run(Transaction().Count(servers_[0]->store.layout().Batches(entry_.id(), 0)))->count(0),
      0);
  for (int i = 0; i < kServers; ++i) Start(i);
  for (auto& server : servers_) server->Run(&Maintenance::Recover);
  ExpectEverywhere(items);
}

TEST_F(ReplicasTest, AReplicaThatTheLogHasLeftBehindCopiesASibling) {
  servers_[2].reset();
  const Items items = AddLongItems(3);
  FollowAndTrim(0);
  FollowAndTrim(1);
  ASSERT_EQ(Listed().entry().floor(), 3);
  Start(2);
  EXPECT_EQ(servers_[2]->replicas.Recover(entry_, /*announced=*/false).code(),
            Code::kFailedPrecondition);
  EXPECT_EQ(servers_[2]->Find().status().code(), Code::kUnavailable);
  servers_[2]->Run(&Maintenance::Recover);
  ExpectEverywhere(items);
}

TEST_F(ReplicasTest, AReplicaThatCannotSaveHoldsNoLogBack) {
  std::filesystem::remove_all(servers_[2]->replicas.FolderOf(entry_.id()));
  const Items items = AddLongItems(3);
  for (int i = 0; i < kServers; ++i) FollowAndTrim(i);
  EXPECT_EQ(Listed().entry().floor(), 3);
  ExpectEverywhere(items);
}

TEST_F(ReplicasTest, WritersAreRefusedWhileTheLogIsFull) {
  ASSERT_OK(servers_[0]->members.FreshView().status());
  Items items = AddLongItems(12);
  const absl::Time start = clock_.Now();
  EXPECT_EQ(Change(At(0), "add refused").status().code(), Code::kUnavailable);
  EXPECT_GE(clock_.Now() - start, absl::Seconds(5)) << "it first waits for a trim";
  for (int i = 0; i < kServers; ++i) FollowAndTrim(i);
  EXPECT_OK(Change(At(0), "add accepted").status());
  items.emplace_back("accepted");
  ExpectEverywhere(items);
}

TEST_F(ReplicasTest, ASnapshotThatIsAheadOfEtcdIsNeitherServedNorOverwritten) {
  const wire::Head empty = Listed().head();
  ASSERT_OK(Change(At(0), "add x").status());
  Start(0);
  const std::string key = servers_[0]->store.layout().Head("a");
  ASSERT_OK(etcd_.Run(Transaction().Put(key, empty.SerializeAsString())).status());
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(servers_[0]->replicas.Recover(entry_, /*announced=*/true).code(), Code::kOutOfRange);
  }
}

TEST_F(ReplicasTest, WritersFollowARenameAndStopAtADelete) {
  ASSERT_OK(Change(At(0), "add before").status());
  ASSERT_OK(servers_[1]->store.Rename("a", "", "b", {}));
  EXPECT_EQ(Change(At(0), "add after").value(), "2");
  ExpectEverywhere({"before", "after"}, "b");

  RepeatNextWrite(1);
  ASSERT_OK(servers_[1]->store.Remove("b", "", {}));
  EXPECT_EQ(Change(At(0), "add late").status().code(), Code::kNotFound);
  for (auto& server : servers_) {
    server->replicas.SweepNow();
    EXPECT_FALSE(std::filesystem::exists(server->replicas.FolderOf(entry_.id())));
  }
  EXPECT_EQ(budget_.reserved(), 0);
}

TEST_F(ReplicasTest, AChangeOnAStreakIsLoggedOnlyIfNobodyElseHasTouchedTheLog) {
  Store& store = servers_[1]->store;
  const std::function<absl::Status()> interruptions[] = {
      [&] { return Change(At(1), "add theirs").status(); },
      [&] {
        SDM_RETURN_IF_ERROR(Change(At(1), "add theirs").status());
        return Change(At(0), "add anew").status();
      },
      [&] { return store.Rename("a", "", "b", {}); },
      [&] { return store.Rename("b", "", "a", {}); },
  };
  const auto add_on = [&](Assumption& assumption, const char* change) {
    return At(0).Change({}, change, NeverCancelled, &assumption).status();
  };
  EXPECT_FALSE(At(0).log().StreakUnder("a"));
  std::string name = "a";
  for (const auto& interrupt : interruptions) {
    ASSERT_OK(Change(At(0), "add first").status());
    EXPECT_FALSE(At(0).log().StreakUnder(name == "a" ? "b" : "a"));
    Assumption right{At(0).log().StreakUnder(name).value()};
    Assumption wrong = right;
    EXPECT_OK(add_on(right, "add second"));
    EXPECT_TRUE(right.tested);
    ASSERT_OK(interrupt());
    EXPECT_EQ(add_on(wrong, "add stale").code(), Code::kUnavailable);
    EXPECT_FALSE(wrong.tested);
    name = store.Find("a").ok() ? "a" : "b";
  }
  EXPECT_EQ(std::ranges::count(ItemsOf(*servers_[2]->Find().value()->memory()), "stale"), 0);

  ASSERT_OK(Change(At(0), "add first").status());
  Assumption unanswered{At(0).log().StreakUnder("a").value()};
  RepeatNextWrite(0);
  EXPECT_OK(add_on(unanswered, "add once"));
  EXPECT_TRUE(unanswered.tested);
}

TEST_F(ReplicasTest, TheBackgroundThreadsKeepUpWithWritersThatFillTheLogManyTimes) {
  for (auto& server : servers_) server->maintenance.Start();
  WriteFromAllServers(8, std::string(kLogBudget / 16, 'x'));
  EXPECT_GT(Listed().entry().floor(), 24);
  // A server must not be called once it is gone.
  for (auto& server : servers_) server->maintenance.Stop();
}

}  // namespace
}  // namespace sdm::server::cluster
