// The parts of the server that a real process cannot reach quickly, or on every machine.

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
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

TEST(RequestWindow, ForgetsOnlyTheOldestAndStopsGrowingAlsoAfterALoad) {
  constexpr size_t kCapacity = RequestWindow::kCapacity;
  RequestWindow window;
  for (size_t number = 0; number < kCapacity; ++number) Add(window, number);
  const size_t full_bytes = window.Bytes();
  window.Add({"", 0}, "a change without an id takes no place");
  EXPECT_TRUE(Knows(window, 0));
  Add(window, kCapacity);
  EXPECT_FALSE(Knows(window, 0));

  StringSink saved;
  StateWriter out(saved);
  window.Save(out);
  StringSource source(saved.bytes());
  StateReader in(source);
  RequestWindow loaded;
  loaded.Load(in);
  ASSERT_TRUE(in.ok());

  Add(loaded, kCapacity + 1);
  EXPECT_FALSE(Knows(loaded, 1));
  for (size_t number = 2; number <= kCapacity + 1; ++number) ASSERT_TRUE(Knows(loaded, number));
  EXPECT_EQ(loaded.Bytes(), full_bytes);
  EXPECT_TRUE(absl::IsInvalidArgument(loaded.Find({"id 2", 3}).status()));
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
