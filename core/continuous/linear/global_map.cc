#include "core/continuous/linear/global_map.h"

#include <algorithm>

#include "core/continuous/kernels/real_kernels.h"

namespace sdm {
namespace {

constexpr uint64_t kMostRowsPerRefit = 2048;

// Its cost grows with the square of the width a row, and with the cube a refit.
bool FitsAllColumns(const ContinuousConfig& config) {
  if (config.addresses_are_history && config.data_width == 1) return false;
  return config.address_width * (config.address_width + config.data_width) <= 256 * 512;
}

}  // namespace

GlobalMap::GlobalMap(const ContinuousConfig& config)
    : address_width_(config.address_width), data_width_(config.data_width) {
  if (config.addresses_are_history) {
    own_past_ = std::vector(data_width_, OnlineRidge(address_width_ / data_width_, 1));
  }
  if (FitsAllColumns(config)) all_columns_.emplace(address_width_, data_width_);
}

size_t GlobalMap::Bytes(const ContinuousConfig& config) {
  size_t bytes = 0;
  if (config.addresses_are_history) {
    bytes += config.data_width * OnlineRidge::Bytes(config.address_width / config.data_width, 1);
  }
  if (FitsAllColumns(config)) bytes += OnlineRidge::Bytes(config.address_width, config.data_width);
  return bytes;
}

void GlobalMap::Add(std::span<const double> address, std::span<const double> data, bool fresh) {
  std::vector<double> past(address_width_ / data_width_);
  for (size_t column = 0; column < own_past_.size(); ++column) {
    for (size_t lag = 0; lag < past.size(); ++lag) past[lag] = address[lag * data_width_ + column];
    own_past_[column].Add(past, data.subspan(column, 1), fresh);
  }
  if (all_columns_) all_columns_->Add(address, data, fresh);
  if (++rows_ < next_refit_) return;
  Refit();
  next_refit_ = rows_ + std::min(std::max(rows_ / 8, 1 + address_width_ / 8), kMostRowsPerRefit);
}

void GlobalMap::Refit() {
  const size_t history = address_width_ / data_width_;
  if (!own_past_.empty()) {
    std::vector<double> last_value(history);
    last_value.back() = 1;
    for (OnlineRidge& fit : own_past_) fit.Refit(last_value);
  }
  if (!all_columns_) return;
  std::vector<double> prior(data_width_ * address_width_);
  for (size_t column = 0; column < own_past_.size(); ++column) {
    for (size_t lag = 0; lag < history; ++lag) {
      prior[column * address_width_ + lag * data_width_ + column] = own_past_[column].slopes()[lag];
    }
  }
  all_columns_->Refit(prior);
}

void GlobalMap::Predict(std::span<const double> address, std::span<double> data) const {
  std::vector<double> step(address.begin(), address.end());
  if (all_columns_) {
    for (size_t i = 0; i < step.size(); ++i) step[i] -= all_columns_->input_means()[i];
    Apply(step, data);
    for (size_t i = 0; i < data.size(); ++i) data[i] += all_columns_->output_means()[i];
    return;
  }
  for (size_t column = 0; column < own_past_.size(); ++column) {
    const std::span<const double> means = own_past_[column].input_means();
    for (size_t lag = 0; lag < means.size(); ++lag) step[lag * data_width_ + column] -= means[lag];
  }
  Apply(step, data);
  for (size_t i = 0; i < own_past_.size(); ++i) data[i] += own_past_[i].output_means()[0];
}

void GlobalMap::Apply(std::span<const double> address_step, std::span<double> data_step) const {
  if (all_columns_) {
    real::MultiplyRows(all_columns_->slopes().data(), address_step, data_step);
    return;
  }
  std::ranges::fill(data_step, 0.0);
  for (size_t column = 0; column < own_past_.size(); ++column) {
    const std::span<const double> slopes = own_past_[column].slopes();
    for (size_t lag = 0; lag < slopes.size(); ++lag) {
      data_step[column] += slopes[lag] * address_step[lag * data_width_ + column];
    }
  }
}

void GlobalMap::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  out.Put<uint64_t>(next_refit_);
  for (const OnlineRidge& fit : own_past_) fit.Save(out);
  if (all_columns_) all_columns_->Save(out);
}

void GlobalMap::Load(StateReader& in) {
  rows_ = in.Get<uint64_t>();
  next_refit_ = in.Get<uint64_t>();
  in.Require(rows_ < uint64_t{1} << 62, "the count of rows is out of range");
  for (OnlineRidge& fit : own_past_) fit.Load(in);
  if (all_columns_) all_columns_->Load(in);
}

}  // namespace sdm
