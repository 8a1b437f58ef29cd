// Compares what the core says that it runs with what a kernel of this file's own sees.

#include "gmock/gmock.h"
#include "tests/core/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/core/base/instruction_set_test.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

namespace sdm::test::HWY_NAMESPACE {
namespace {

const char* OwnName() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace sdm::test::HWY_NAMESPACE

#if HWY_ONCE
namespace sdm::test {
namespace {

HWY_EXPORT(OwnName);

TEST(InstructionSet, StaysChosenWhateverIsAskedAboutIt) {
  std::vector<std::string> ran;
  ForEachInstructionSet([&] {
    EXPECT_THAT(AvailableInstructionSets(), ::testing::Contains(CurrentInstructionSet()));
    EXPECT_TRUE(absl::IsInvalidArgument(UseInstructionSet("unknown")));
    ran.emplace_back(HWY_DYNAMIC_DISPATCH(OwnName)());
  });
  EXPECT_EQ(ran, AvailableInstructionSets());
}

}  // namespace
}  // namespace sdm::test
#endif  // HWY_ONCE
