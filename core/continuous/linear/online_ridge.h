#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/continuous/linear/candidate_errors.h"

namespace sdm {

// Linear regression on a stream, with no setting to tune. It keeps one fit for each of several
// ridges, and each output uses the one that has predicted best. Slopes are a row for each output.
class OnlineRidge {
 public:
  OnlineRidge(size_t inputs, size_t outputs);

  static size_t Bytes(size_t inputs, size_t outputs);

  // Only a row that is `fresh`, not one learned before, can tell the ridges apart.
  void Add(std::span<const double> input, std::span<const double> output, bool fresh);
  // Fits all rows so far. The ridges pull the slopes towards `prior`.
  void Refit(std::span<const double> prior);

  std::span<const double> input_means() const { return std::span(means_).first(inputs_); }
  std::span<const double> output_means() const { return std::span(means_).last(outputs_); }
  // As of the last Refit.
  std::span<const double> slopes() const { return slopes_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  // Per row, on standardized inputs. Until there is evidence the first one wins.
  static constexpr std::array kRidges = {
      std::numeric_limits<double>::infinity(), 1.0, 3e-2, 1e-3, 1e-5, 1e-8, 1e-12};

  void ChooseSlopes(size_t output, std::span<const double> input_factors);

  const size_t inputs_;
  const size_t outputs_;
  uint64_t rows_ = 0;
  std::vector<double> means_;  // Of the inputs, then of the outputs.
  // Sums of products of deviations: a row for each entry of means_, a column for each input.
  std::vector<double> moments_;
  std::vector<double> output_variances_;
  std::vector<double> candidate_slopes_;
  std::vector<double> slopes_;
  CandidateErrors candidate_errors_;
};

}  // namespace sdm
