#include "core/base/instruction_set.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/base/instruction_set.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
#include "hwy/highway.h"

namespace sdm::HWY_NAMESPACE {
namespace {

int64_t CompiledTarget() { return HWY_TARGET; }

}  // namespace
}  // namespace sdm::HWY_NAMESPACE

#if HWY_ONCE
namespace sdm {
namespace {

HWY_EXPORT(CompiledTarget);

// The target that the kernels are dispatched to.
int64_t DispatchedTarget() { return HWY_DYNAMIC_DISPATCH(CompiledTarget)(); }

// Asked once, before any target is disabled. Asking later would leave those out, and would also
// reset the dispatch to the best target.
const std::vector<int64_t>& AvailableTargets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace

std::vector<std::string> AvailableInstructionSets() {
  std::vector<std::string> names;
  for (const int64_t target : AvailableTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string CurrentInstructionSet() { return hwy::TargetName(DispatchedTarget()); }

absl::Status UseInstructionSet(absl::string_view name) {
  for (const int64_t target : AvailableTargets()) {
    if (!absl::EqualsIgnoreCase(name, hwy::TargetName(target))) continue;
    hwy::DisableTargets(target - 1);  // Better targets have lower bits.
    // The first dispatch makes the choice, and briefly offers the best target to other threads.
    // So it is made here, while no kernel runs.
    if (DispatchedTarget() == target) return absl::OkStatus();
    return absl::InternalError(absl::StrCat("Highway did not switch to ", name));
  }
  return absl::InvalidArgumentError(absl::StrCat("instruction set '", name,
                                                 "' is not available here; choose from ",
                                                 absl::StrJoin(AvailableInstructionSets(), ", ")));
}

}  // namespace sdm
#endif  // HWY_ONCE
