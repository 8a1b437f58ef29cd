#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/continuous/forecast/autoregression.h"

namespace sdm {

// A share of a forecast, which moves from its value at the first step to that for later ones.
struct Share {
  double first = 0;
  double later = 0;

  double At(uint64_t step) const {
    constexpr double kOctaves = 3;
    return std::lerp(first, later, std::min(std::log2(step) / kOctaves, 1.0));
  }
  bool any() const { return first > 0 || later > 0; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);
};

// A weighted mean of regressions, each of which runs on its own answers.
class Ensemble {
 public:
  static constexpr size_t kMaxMembers = 6;

  // The shares must come to 1.
  void Add(Autoregression regression, Share share);

  // See Autoregression.
  void Rescale(double factor, double level);
  // Makes `series` the rows so far. It has no gaps, and at least one row.
  void SetSeries(std::span<const double> series);
  // Goes back to the first `rows` of the series. Later calls cannot go further on than this one.
  void Rewind(size_t rows);
  // Forecasts the next row, which is the `step`th since the series' end.
  double Next(uint64_t step);

  bool empty() const { return members_.empty(); }
  // The rows that a forecast depends on, and the fewest that it can do with.
  size_t history() const;
  size_t least_rows() const;
  // Of the member with the largest share of later steps.
  const Autoregression::Form& leading_form() const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t max_history);

 private:
  struct Member {
    Autoregression regression;
    Share share;
    Autoregression::Track track;
  };

  std::vector<Member> members_;
};

}  // namespace sdm
