#include "client/cli/sequence/pace.h"

#include <algorithm>

namespace sdm::cli {

Pace::Pace(std::vector<double> steps) {
  if (steps.size() < 2) return;  // A lone step may be a weekend.
  std::ranges::sort(steps);
  short_ = steps[steps.size() / 4];
  usual_ = steps[steps.size() / 2];
  long_ = steps[steps.size() - 1 - steps.size() / 4];
}

bool Pace::Fits(double step) const {
  constexpr double kSlack = 1.25;  // For jitter, rounding, and months of 28 to 31 days.
  return usual_ == 0 || step == 0 || (short_ <= step * kSlack && long_ >= step / kSlack);
}

}  // namespace sdm::cli
