#include "core/binary/types/binomial.h"

#include <algorithm>
#include <numeric>

namespace sdm {

// Works outwards from the mode by ratios. That cannot overflow, and it needs no library function
// whose last digit could differ between platforms.
Binomial::Binomial(uint32_t bits) : cumulative_(bits + 1) {
  double weight = 1;
  for (uint32_t distance = (bits + 1) / 2; distance <= bits; ++distance) {
    cumulative_[distance] = cumulative_[bits - distance] = weight;
    weight *= static_cast<double>(bits - distance) / (distance + 1);
  }
  std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  const double total = cumulative_.back();
  for (double& share : cumulative_) share /= total;
}

double Binomial::ShareWithin(uint32_t radius) const {
  return radius < cumulative_.size() ? cumulative_[radius] : 1;
}

uint32_t Binomial::RadiusFor(double share) const {
  return std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, share) - cumulative_.begin();
}

}  // namespace sdm
