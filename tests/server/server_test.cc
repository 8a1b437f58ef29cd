// The parts of the server that a real process cannot reach quickly, or on every machine.

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "common/random_id.h"
#include "gtest/gtest.h"
#include "server/memory/request_window.h"
#include "server/process/resources.h"

namespace sdm::server {
namespace {

namespace fs = std::filesystem;

void Add(RequestWindow& window, size_t number) {
  window.Add({absl::StrCat("id ", number), number}, absl::StrCat(number % 10));
}

bool Knows(const RequestWindow& window, size_t number) {
  return window.Find({absl::StrCat("id ", number), number}).value() == absl::StrCat(number % 10);
}

RequestWindow SavedAndLoaded(const RequestWindow& window) {
  StringSink saved;
  StateWriter out(saved);
  window.Save(out);
  StringSource source(saved.bytes());
  StateReader in(source);
  RequestWindow loaded;
  loaded.Load(in);
  EXPECT_TRUE(in.ok());
  return loaded;
}

TEST(RequestWindow, ForgetsOnlyTheOldestAndStopsGrowingAlsoAfterALoad) {
  constexpr size_t kCapacity = RequestWindow::kCapacity;
  RequestWindow window;
  for (size_t number = 0; number < kCapacity; ++number) Add(window, number);
  const size_t full_bytes = window.Bytes();
  window.Add({"", 0}, "a change without an id takes no place");
  EXPECT_TRUE(Knows(window, 0));
  Add(window, kCapacity);
  EXPECT_FALSE(Knows(window, 0));

  RequestWindow loaded = SavedAndLoaded(window);
  Add(loaded, kCapacity + 1);
  EXPECT_FALSE(Knows(loaded, 1));
  for (size_t number = 2; number <= kCapacity + 1; ++number) ASSERT_TRUE(Knows(loaded, number));
  EXPECT_EQ(loaded.Bytes(), full_bytes);
  EXPECT_TRUE(absl::IsInvalidArgument(loaded.Find({"id 2", 3}).status()));
}

// What the server would do with the change.
std::string Verdict(const RequestWindow& window, const std::string& id) {
  if (window.Find({id, 0}).value()) return "repeat";
  return window.CheckIsNew(id).ok() ? "new" : "refused";
}

std::string Generated(size_t birth, size_t number = 0) {
  return absl::StrFormat("load-%08x-%032x", birth, number);
}

TEST(RequestWindow, AResumedLoadIsKnownOrRefusedAndNeverTakenForNew) {
  const std::string lone = Generated(100, 1);
  const std::string cut = Generated(100, 2);
  RequestWindow window;
  for (const std::string& id : std::vector<std::string>{
           "+" + lone + "/0", "+" + cut + "/0", "+" + cut + "/1", "mine/0", "mine/1", "order/7"}) {
    window.Add({id, 0}, "");
  }
  EXPECT_EQ(Verdict(window, lone + "/0"), "repeat");

  // However many ordinary calls follow, loads can be resumed, and the window stops growing.
  const auto flood = [&](size_t first, size_t count, int changes) {
    for (size_t i = first; i < first + count; ++i) {
      for (int n = 0; n < changes; ++n)
        window.Add({absl::StrCat("+", Generated(200, i), "/", n), 0}, "");
    }
  };
  flood(0, RequestWindow::kCapacity, 1);
  const size_t full_bytes = window.Bytes();
  flood(RequestWindow::kCapacity, RequestWindow::kLoadCapacity + 1, 1);
  window = SavedAndLoaded(window);
  EXPECT_EQ(window.Bytes(), full_bytes);
  for (const std::string& load : {cut, std::string("mine")}) {
    EXPECT_EQ(Verdict(window, load + "/0"), "repeat");
    EXPECT_EQ(Verdict(window, load + "/1"), "repeat");
    EXPECT_EQ(Verdict(window, load + "/2"), "new");
  }
  EXPECT_EQ(Verdict(window, lone + "/0"), "refused");
  EXPECT_EQ(Verdict(window, Generated(201) + "/0"), "new");
  EXPECT_EQ(Verdict(window, "+" + Generated(1) + "/0"), "new") << "a client's clock may be slow";

  // Only other loads push them out.
  flood(1'000'000, (RequestWindow::kCapacity + RequestWindow::kLoadCapacity) / 2, 2);
  window = SavedAndLoaded(window);
  for (const std::string& load : {cut, std::string("mine")}) {
    EXPECT_EQ(Verdict(window, load + "/0"), "refused");
    EXPECT_EQ(Verdict(window, load + "/1"), "refused");
  }
  for (const char* id : {"mine/2", "mine/00", "other/0", "order/0", "order/6", "mine"}) {
    EXPECT_EQ(Verdict(window, id), "new") << id;
  }
}

class Resources : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(root_); }

  void Put(const std::string& path, const std::string& text) const {
    fs::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << '\n';
  }

  const fs::path root_ = fs::path(testing::TempDir()) / RandomId();
  const size_t machine_cpus_ = UsableCpus(root_);
  const size_t machine_bytes_ = UsableRamBytes(root_);
};

TEST_F(Resources, TheTightestAncestorCountsInCgroupV2) {
  Put("proc/self/cgroup", "0::/pods/pod:1/app");
  Put("sys/fs/cgroup/pods/memory.max", "30000000");
  Put("sys/fs/cgroup/pods/pod:1/memory.max", "20000000");
  Put("sys/fs/cgroup/pods/pod:1/cpu.max", "25000 100000");
  Put("sys/fs/cgroup/pods/pod:1/app/memory.max", "max");
  Put("sys/fs/cgroup/pods/pod:1/app/cpu.max", "max 100000");
  Put("sys/fs/cgroup/pods/other/memory.max", "1000");
  EXPECT_EQ(UsableRamBytes(root_), 20'000'000);
  EXPECT_EQ(UsableCpus(root_), 1);
}

TEST_F(Resources, TheLimitAtWhichTheKernelThrottlesCountsToo) {
  Put("proc/self/cgroup", "0::/sdm.service");
  Put("sys/fs/cgroup/sdm.service/memory.max", "30000000");
  Put("sys/fs/cgroup/sdm.service/memory.high", "20000000");
  EXPECT_EQ(UsableRamBytes(root_), 20'000'000);
}

TEST_F(Resources, AContainerFindsItsGroupAtTheTopInCgroupV1) {
  Put("proc/self/cgroup", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n3:cpuset:/");
  Put("sys/fs/cgroup/memory/memory.limit_in_bytes", "40000000");
  Put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  Put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(UsableRamBytes(root_), 40'000'000);
  EXPECT_EQ(UsableCpus(root_), 1);
}

TEST_F(Resources, WithoutALimitTheMachineIsTheLimit) {
  Put("proc/self/cgroup", "5:memory:/\n4:cpu:/\n0::/\nnonsense");
  Put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712");
  Put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  Put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  Put("sys/fs/cgroup/cpu.max", "1000000000 1000");
  EXPECT_GT(machine_bytes_, 40'000'000);
  EXPECT_EQ(UsableRamBytes(root_), machine_bytes_);
  EXPECT_EQ(UsableCpus(root_), machine_cpus_);
}

}  // namespace
}  // namespace sdm::server
