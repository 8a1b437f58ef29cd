#pragma once

#include <vector>

namespace sdm::cli {

// How much time passes from one row of a file to the next.
class Pace {
 public:
  Pace() = default;  // Not known.
  explicit Pace(std::vector<double> steps);

  // The median step. 0 if it is not known.
  double usual() const { return usual_; }
  // Whether other files can be held to the usual step, as those of irregular events cannot.
  bool is_regular() const { return usual_ > 0 && long_ <= kMostSpread * short_; }
  // False only if most steps are clearly longer than `step`, or most are clearly shorter.
  bool Fits(double step) const;

 private:
  static constexpr double kMostSpread = 2.5;  // Rounded times may step by one digit, or by two.

  double short_ = 0;  // The quartiles.
  double usual_ = 0;
  double long_ = 0;
};

}  // namespace sdm::cli
