#include "core/continuous/linear/online_ridge.h"

#include <algorithm>
#include <cmath>

#include "core/continuous/kernels/real_kernels.h"
#include "core/continuous/linear/column_scales.h"
#include "core/continuous/linear/ridge_solver.h"

namespace sdm {
namespace {

// The squared gain of linear extrapolation, 2² + 1². Up to here a map is not held to be steep.
constexpr double kFreeGain = 5;
// A freer fit must beat a simpler one by this factor, which luck seldom does.
constexpr double kMargin = 0.99;

}  // namespace

OnlineRidge::OnlineRidge(size_t inputs, size_t outputs)
    : inputs_(inputs),
      outputs_(outputs),
      means_(inputs + outputs),
      moments_((inputs + outputs) * inputs),
      output_variances_(outputs),
      candidate_slopes_(kRidges.size() * outputs * inputs),
      slopes_(outputs * inputs),
      candidate_errors_(kRidges.size(), outputs) {}

size_t OnlineRidge::Bytes(size_t inputs, size_t outputs) {
  return sizeof(OnlineRidge) +
         (inputs + 1) * (inputs + (kRidges.size() + 3) * outputs) * sizeof(double);
}

void OnlineRidge::Add(std::span<const double> input, std::span<const double> output, bool fresh) {
  std::vector<double> buffer(means_.size() + inputs_ + kRidges.size() * outputs_);
  const std::span<double> deviations = std::span(buffer).first(means_.size());
  for (size_t i = 0; i < inputs_; ++i) deviations[i] = input[i] - means_[i];
  for (size_t i = 0; i < outputs_; ++i) deviations[inputs_ + i] = output[i] - means_[inputs_ + i];

  if (fresh && rows_ > 0) {
    const std::span<double> predictions = std::span(buffer).last(kRidges.size() * outputs_);
    real::MultiplyRows(candidate_slopes_.data(), deviations.first(inputs_), predictions);
    candidate_errors_.Score(predictions, deviations.last(outputs_));
  }

  // Welford's update, which loses no precision to a large offset.
  const double share = 1 / (static_cast<double>(rows_++) + 1);
  const std::span<double> remaining = std::span(buffer).subspan(means_.size(), inputs_);
  for (size_t i = 0; i < inputs_; ++i) remaining[i] = (1 - share) * deviations[i];
  real::AddOuterProduct(deviations, remaining, moments_.data());
  for (size_t i = 0; i < outputs_; ++i) {
    const double deviation = deviations[inputs_ + i];
    output_variances_[i] = (1 - share) * (output_variances_[i] + share * deviation * deviation);
  }
  for (size_t i = 0; i < means_.size(); ++i) means_[i] += share * deviations[i];
}

void OnlineRidge::Refit(std::span<const double> prior) {
  const double share = 1 / static_cast<double>(rows_);
  std::vector<double> factors(inputs_);
  for (size_t i = 0; i < inputs_; ++i) {
    factors[i] = InverseSpread(means_[i], share * moments_[i * inputs_ + i]);
  }
  std::vector<double> correlations(inputs_ * inputs_);
  for (size_t i = 0; i < inputs_; ++i) {
    for (size_t j = i; j < inputs_; ++j) {
      correlations[i * inputs_ + j] = share * moments_[i * inputs_ + j] * factors[i] * factors[j];
    }
  }
  // The covariance of the inputs with what the prior leaves over.
  std::vector<double> leftover(outputs_ * inputs_);
  for (size_t output = 0; output < outputs_; ++output) {
    const std::span<double> row = RowOf<double>(leftover, inputs_, output);
    real::MultiplyRows(moments_.data(), RowOf(prior, inputs_, output), row);
    const double* with_output = &moments_[(inputs_ + output) * inputs_];
    for (size_t i = 0; i < inputs_; ++i) row[i] = share * (with_output[i] - row[i]) * factors[i];
  }

  for (size_t candidate = 0; candidate < kRidges.size(); ++candidate) {
    const std::span<double> slopes = RowOf<double>(candidate_slopes_, prior.size(), candidate);
    if (std::isinf(kRidges[candidate])) {
      std::ranges::copy(prior, slopes.begin());
      continue;
    }
    std::ranges::copy(leftover, slopes.begin());
    SolveRidge(correlations, inputs_, kRidges[candidate], slopes);
    for (size_t i = 0; i < slopes.size(); ++i) {
      slopes[i] = prior[i] + slopes[i] * factors[i % inputs_];
    }
  }
  for (size_t output = 0; output < outputs_; ++output) ChooseSlopes(output, factors);
}

// A steep map that is a little more exact on clean rows is far worse on a noisy query, such as one
// made of earlier answers. So each candidate's error is weighed by how much it magnifies noise.
void OnlineRidge::ChooseSlopes(size_t output, std::span<const double> input_factors) {
  const double output_factor = InverseSpread(means_[inputs_ + output], output_variances_[output]);
  double least_risk = 0;
  for (size_t candidate = 0; candidate < kRidges.size(); ++candidate) {
    const auto slopes =
        RowOf<const double>(candidate_slopes_, inputs_, candidate * outputs_ + output);
    double squared_gain = 0;
    for (size_t i = 0; i < inputs_; ++i) {
      if (input_factors[i] == 0) continue;
      const double gain = slopes[i] * output_factor / input_factors[i];
      squared_gain += gain * gain;
    }
    const double risk =
        candidate_errors_.errors(output)[candidate] * std::max(1.0, squared_gain / kFreeGain);
    if (candidate > 0 && !(risk < kMargin * least_risk)) continue;
    least_risk = risk;
    std::ranges::copy(slopes, &slopes_[output * inputs_]);
  }
}

void OnlineRidge::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  for (const auto* values :
       {&means_, &moments_, &output_variances_, &candidate_slopes_, &slopes_}) {
    out.PutArray<double>(*values);
  }
  candidate_errors_.Save(out);
}

// Any values are safe here: the model checks each answer that it builds on them.
void OnlineRidge::Load(StateReader& in) {
  rows_ = in.Get<uint64_t>();
  for (auto* values : {&means_, &moments_, &output_variances_, &candidate_slopes_, &slopes_})
    in.GetArray<double>(*values);
  candidate_errors_.Load(in);
}

}  // namespace sdm
