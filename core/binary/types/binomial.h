#pragma once

#include <cstdint>
#include <vector>

namespace sdm {

// The distribution of the distance between two random rows of `bits` bits.
class Binomial {
 public:
  explicit Binomial(uint32_t bits);

  // The probability of a distance of at most `radius`.
  double ShareWithin(uint32_t radius) const;

  // The smallest radius that takes in at least `share` of all rows.
  uint32_t RadiusFor(double share) const;

 private:
  std::vector<double> cumulative_;
};

}  // namespace sdm
