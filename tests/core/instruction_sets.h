#pragma once

#include "absl/functional/function_ref.h"
#include "core/base/instruction_set.h"
#include "gtest/gtest.h"

namespace sdm::test {

// Runs `body` on each instruction set that the machine has, and checks that the kernels were
// dispatched to that set throughout.
inline void ForEachInstructionSet(absl::FunctionRef<void()> body) {
  const std::vector<std::string> sets = AvailableInstructionSets();
  for (const std::string& set : sets) {
    SCOPED_TRACE(set);
    ASSERT_TRUE(UseInstructionSet(set).ok());
    EXPECT_EQ(CurrentInstructionSet(), set);
    body();
    EXPECT_EQ(CurrentInstructionSet(), set);
  }
  ASSERT_TRUE(UseInstructionSet(sets.front()).ok());
}

}  // namespace sdm::test
