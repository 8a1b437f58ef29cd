#pragma once

#include <filesystem>
#include <latch>
#include <thread>

#include "common/random_id.h"
#include "gtest/gtest.h"
#include "server/memory/local_memory.h"
#include "server/process/logging.h"
#include "tests/server/fakes/fake_clock.h"
#include "tests/server/fakes/fake_log.h"
#include "tests/server/fakes/list_model.h"

#define ASSERT_OK(status) ASSERT_EQ(status, absl::OkStatus())
#define EXPECT_OK(status) EXPECT_EQ(status, absl::OkStatus())

namespace sdm::server {

using Items = std::vector<std::string>;
using Code = absl::StatusCode;

inline Items ItemsOf(const HostedMemory& memory) { return memory.Read<ListModel>()->items(); }

// Calls task(0) to task(count - 1), each on a thread of its own, and waits for them.
inline void InParallel(int count, const std::function<void(int)>& task) {
  std::latch started(count);
  std::vector<std::jthread> threads(count);
  for (int i = 0; i < count; ++i) {
    threads[i] = std::jthread([&, i] {
      started.arrive_and_wait();
      task(i);
    });
  }
}

// Keeps a thread at one point of its work, while the test does something else.
class Breakpoint {
 public:
  // Only the first to come here stops.
  void Hit() {
    if (hit_.exchange(true)) return;
    reached_.count_down();
    resumed_.wait();
  }
  void AwaitHit() { reached_.wait(); }
  void Resume() { resumed_.count_down(); }

 private:
  std::atomic<bool> hit_ = false;
  std::latch reached_{1};
  std::latch resumed_{1};
};

// A host whose clock and logs are fakes. Snapshots go to a temporary folder.
class HostTest : public testing::Test {
 protected:
  static constexpr size_t kBudgetBytes = 64 << 20;

  HostTest() {
    StartLogging("off", /*json=*/false);
    std::filesystem::create_directory(root_);
  }

  ~HostTest() override {
    EXPECT_EQ(budget_.reserved(), 0) << "a reservation has outlived its memory";
    ListModel::during_apply = ListModel::during_save = nullptr;
    std::filesystem::remove_all(root_);
  }

  MemoryState EmptyList(const std::string& name) {
    return {.identity = {name, name, "list"},
            .kind = &kListKind,
            .model = std::make_unique<ListModel>(),
            .reservation = Reservation(budget_)};
  }

  std::shared_ptr<LocalMemory> Create(const std::string& name = "a") {
    return LocalMemory::Create(root_ / name, EmptyList(name), host_).value();
  }

  // As after a crash.
  std::shared_ptr<LocalMemory> Reopen(const std::string& name = "a") {
    return LocalMemory::Open(root_ / name, host_).value();
  }

  // `target` is a LocalMemory or a Replica.
  static absl::StatusOr<std::string> Change(auto& target, const std::string& change,
                                            const std::string& id = "") {
    return target.Change({id, Checksum({change})}, change, NeverCancelled);
  }

  static constexpr const Kind* kKinds[] = {&kListKind};
  const std::filesystem::path root_ = std::filesystem::path(testing::TempDir()) / RandomId();
  FakeClock clock_;
  FakeDisk disk_;
  ThreadPool pool_{2};
  Budget budget_{kBudgetBytes};
  const Host host_{kKinds, pool_, budget_, clock_, std::bind_front(&FakeDisk::NewLog, &disk_)};
};

}  // namespace sdm::server
