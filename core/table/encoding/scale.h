#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "core/base/state_io.h"

namespace sdm::table {

// The centre, spread and range of a numeric field, as learned from the rows so far.
//
// The centre and spread are measured now and then, but glide to each new measure, so that the
// weights that depend on them keep up.
class Scale {
 public:
  // The distance from the centre in spreads, cut off so that an outlier stays one row's matter.
  double Standardize(double value) const {
    return spread_ > 0 ? std::clamp((value - centre_) / spread_, -kReach, kReach) : 0;
  }
  // Whether `value` lies well outside all that were seen.
  bool IsUnfamiliar(double value) const;
  double centre() const { return centre_; }

  // Takes in the latest value. `sample` holds earlier ones, and may have gaps. A measure looks at
  // no more than `most` of them.
  void Observe(double value, std::span<const double> sample, size_t most);

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  static constexpr double kReach = 4;

  void Measure(std::span<const double> sample, size_t most);

  uint64_t values_ = 0;
  uint64_t next_measure_ = 0;
  double min_ = 0;
  double max_ = 0;
  double centre_ = 0;
  double spread_ = 0;
  double measured_centre_ = 0;
  double measured_spread_ = 0;
};

}  // namespace sdm::table
