#include "core/base/instruction_set.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hwy/targets.h"

namespace sdm {
namespace {

// Asked once, because Highway's answer leaves out whatever UseInstructionSet has disabled.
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

std::string CurrentInstructionSet() {
  return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

absl::Status UseInstructionSet(absl::string_view name) {
  for (const int64_t target : AvailableTargets()) {
    if (absl::EqualsIgnoreCase(name, hwy::TargetName(target))) {
      hwy::DisableTargets(target - 1);  // Better targets have lower bits.
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError(absl::StrCat("instruction set '", name,
                                                 "' is not available here; choose from ",
                                                 absl::StrJoin(AvailableInstructionSets(), ", ")));
}

}  // namespace sdm
