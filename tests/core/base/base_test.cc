#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/base/thread_pool.h"
#include "gtest/gtest.h"

namespace sdm {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceForConcurrentAndNestedCallers) {
  ThreadPool pool(3);
  std::vector<std::atomic<int>> runs(4 * 10 * 10);
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (size_t caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&, caller] {
      pool.ParallelFor(10, [&](size_t outer) {
        pool.ParallelFor(10, [&](size_t inner) { ++runs[caller * 100 + outer * 10 + inner]; });
      });
    });
  }
  callers.clear();
  for (const auto& count : runs) EXPECT_EQ(count, 1);
}

TEST(ThreadPool, ASmallJobFinishesWhileALargeOneHoldsEveryWorker) {
  ThreadPool pool(2);
  std::latch both_busy(2);
  std::latch release(1);
  const std::jthread large([&] {
    pool.ParallelFor(2, [&](size_t) {
      both_busy.count_down();
      release.wait();
    });
  });
  both_busy.wait();
  int runs = 0;
  pool.ParallelFor(5, [&](size_t) { ++runs; });
  release.count_down();
  EXPECT_EQ(runs, 5);
}

TEST(Random, GivesTheValuesThatStoredMemoriesDependOn) {
  Random random(1, 2, 3);
  EXPECT_EQ(random.Next(), 0xbfac9ab21638028fU);
  EXPECT_EQ(random.Below(1000), 496U);
}

TEST(StateIo, RoundTripsAndStopsAtTheFirstError) {
  StringSink sink;
  StateWriter out(sink);
  out.Put<double>(0.25);
  out.PutString("name");
  out.PutVector(std::vector<int16_t>{1, -2, 3});

  StringSource source(sink.bytes());
  StateReader in(source);
  EXPECT_EQ(in.Get<double>(), 0.25);
  EXPECT_EQ(in.GetString(4), "name");
  EXPECT_EQ(in.GetVector<int16_t>(3), (std::vector<int16_t>{1, -2, 3}));
  EXPECT_TRUE(in.ok());
  EXPECT_EQ(in.Get<uint8_t>(), 0);
  EXPECT_TRUE(absl::IsDataLoss(in.status()));
}

TEST(StateIo, RefusesALengthBeforeAllocatingIt) {
  StringSink sink;
  StateWriter(sink).Put<uint64_t>(uint64_t{1} << 50);

  StringSource too_long(sink.bytes());
  StateReader bounded(too_long);
  EXPECT_EQ(bounded.GetString(100), "");
  EXPECT_TRUE(absl::IsDataLoss(bounded.status()));

  StringSource too_costly(sink.bytes());
  StateReader budgeted(too_costly, [](size_t) { return absl::ResourceExhaustedError("full"); });
  EXPECT_EQ(budgeted.GetString(SIZE_MAX), "");
  EXPECT_TRUE(absl::IsResourceExhausted(budgeted.status()));
}

}  // namespace
}  // namespace sdm
