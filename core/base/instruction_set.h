#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

// The kernels are compiled for several instruction sets, and the best that the processor has is
// picked at run time.
namespace sdm {

// The sets that this build can run here, best first, under Highway's names. AVX3 is AVX-512.
std::vector<std::string> AvailableInstructionSets();

// The set that a kernel called now would run, found by dispatching one.
std::string CurrentInstructionSet();

// Makes every kernel use the named set. Call it while no kernel runs.
absl::Status UseInstructionSet(absl::string_view name);

}  // namespace sdm
