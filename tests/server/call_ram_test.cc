// How calls share RAM, and how much a request will take.

#include <future>
#include <thread>

#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "gtest/gtest.h"
#include "sdm/v1/table_service.pb.h"
#include "server/rpc/byte_semaphore.h"
#include "server/rpc/parsed_size.h"

namespace sdm::server {
namespace {

using Lease = ByteSemaphore::Lease;

TEST(ByteSemaphore, ALargeWaiterIsNotPassedAndGetsAllAtMost) {
  ByteSemaphore semaphore(100);
  Lease first(semaphore, nullptr), large(semaphore, nullptr), small(semaphore, nullptr);
  ASSERT_TRUE(first.TryGrowTo(60));
  EXPECT_FALSE(small.TryGrowTo(41));
  std::atomic_flag is_waiting;
  auto waited = std::async([&] {
    return large.WaitFor(1000, [&] {
      is_waiting.test_and_set();
      return false;
    });
  });
  while (!is_waiting.test()) std::this_thread::yield();
  EXPECT_FALSE(small.TryGrowTo(1));
  first.ShrinkTo(0);
  EXPECT_TRUE(waited.get().ok());
  EXPECT_TRUE(absl::IsCancelled(small.WaitFor(1, [] { return true; })));
  large.ShrinkTo(30);
  EXPECT_TRUE(small.TryGrowTo(70));
}

TEST(ByteSemaphore, OnlyAHolderThatWaitsForItsClientGivesWay) {
  ByteSemaphore semaphore(100, /*patience=*/{});
  std::atomic<bool> cancelled = false;
  Lease working(semaphore, [] { ADD_FAILURE() << "it was at work"; });
  Lease stalled(semaphore, [&] { cancelled = true; });
  ASSERT_TRUE(working.TryGrowTo(50) && stalled.TryGrowTo(50));
  const std::jthread call([&] {
    stalled.AwaitClient([&] {
      while (!cancelled) std::this_thread::yield();
      return false;
    });
    stalled.ShrinkTo(0);
  });
  EXPECT_TRUE(Lease(semaphore, nullptr).WaitFor(50, NeverCancelled).ok());
}

size_t Estimate(const std::string& wire) {
  google::protobuf::io::ArrayInputStream in(wire.data(), static_cast<int>(wire.size()), 1000);
  return ParsedSize(*v1::PredictTableRequest::descriptor(), in, wire.size());
}

TEST(ParsedSize, IsAtLeastWhatProtobufTakesAndAtMostFourTimesThat) {
  const std::function<void(v1::PredictTableRequest&)> shapes[] = {
      [](auto& request) { request.add_columns(); },
      [](auto& request) { request.mutable_columns(0)->add_texts(""); },
      [](auto& request) { request.mutable_columns(0)->add_texts(std::string(100, 'x')); },
      [](auto& request) { request.mutable_columns(0)->add_numbers(1); },
      [](auto& request) {
        request.GetReflection()->MutableUnknownFields(&request)->AddVarint(99, 1);
      },
  };
  for (const auto& add_item : shapes) {
    v1::PredictTableRequest request;
    request.add_columns();
    for (int i = 0; i < 8000; ++i) add_item(request);
    const std::string wire = request.SerializeAsString();
    v1::PredictTableRequest parsed;
    ASSERT_TRUE(parsed.ParseFromString(wire));
    EXPECT_GE(Estimate(wire), parsed.SpaceUsedLong() * 9 / 10);
    EXPECT_LE(Estimate(wire), parsed.SpaceUsedLong() * 4);
    EXPECT_LE(Estimate(wire), wire.size() * kMaxParsedGrowth);
    EXPECT_LE(Estimate(wire.substr(0, wire.size() / 2)), Estimate(wire));
  }
}

}  // namespace
}  // namespace sdm::server
