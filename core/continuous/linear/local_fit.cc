#include "core/continuous/linear/local_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/continuous/kernels/real_kernels.h"
#include "core/continuous/linear/ridge_solver.h"

namespace sdm {
namespace {

// Of the sum of the squared shares, which is the factor by which the fit magnifies noise.
constexpr double kMostLeverage = 4;

void Normalize(std::span<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

}  // namespace

LocalFit::LocalFit(const LocationTable& table, std::span<const double> query,
                   std::span<const Neighbour> nearest)
    : table_(table),
      count_(nearest.size()),
      width_(query.size()),
      nearest_(nearest),
      query_(query),
      address_rows_(count_),
      data_rows_(count_),
      weights_(count_),
      roots_(count_),
      design_(count_ * width_) {
  std::vector<double> squares(count_);
  for (size_t k = 0; k < count_; ++k) {
    address_rows_[k] = table.address(nearest[k].index).data();
    data_rows_[k] = table.data(nearest[k].index).data();
    squares[k] =
        table.scales().Difference(table.address(nearest[k].index), query, &design_[k * width_]);
  }
  least_squared_distance_ = std::ranges::min(squares);
  const double reach = 1.1 * std::ranges::max(squares) + 1e-200;
  for (size_t k = 0; k < count_; ++k) {
    const double u = squares[k] / reach;
    // Falls to nothing at the edge of the selection, and grows without bound towards a location, so
    // the fit is continuous and passes through what was written.
    const double closeness = (1 - u) * (1 - u) / (u * std::sqrt(u) + 1e-45);
    const double rows = std::min(table.count(nearest[k].index), LocationTable::kMaxWeight);
    weights_[k] = closeness * std::sqrt(rows);
  }
  Normalize(weights_);
  squared_size_ = std::inner_product(weights_.begin(), weights_.end(), squares.begin(), 0.0);

  std::vector<double> from_mean(width_);  // To the query.
  real::AddWeightedRows(design_.data(), weights_, from_mean);
  for (double& value : from_mean) value = -value;
  for (size_t k = 0; k < count_; ++k) {
    roots_[k] = std::sqrt(weights_[k]);
    double* row = &design_[k * width_];
    for (size_t i = 0; i < width_; ++i) row[i] = (row[i] + from_mean[i]) * roots_[k];
  }

  if (IsDual()) {
    gram_.resize(count_ * count_);
    for (size_t k = 0; k < count_; ++k) {
      real::MultiplyRows(&design_[k * width_], RowOf<double>(design_, width_, k),
                         RowOf<double>(gram_, count_, k).subspan(k));
    }
    right_side_.resize(count_);
    real::MultiplyRows(design_.data(), from_mean, right_side_);
  } else {
    gram_.resize(width_ * width_);
    for (size_t k = 0; k < count_; ++k) {
      const std::span<const double> row = RowOf<double>(design_, width_, k);
      real::AddOuterProduct(row, row, gram_.data());
    }
    right_side_ = std::move(from_mean);
  }
}

std::vector<double> LocalFit::Shares(double ridge) const {
  while (ridge <= 1 && squared_size_ > 0) {
    std::vector<double> shares = Solve(ridge);
    if (std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0) < kMostLeverage) {
      return shares;
    }
    ridge *= 30;
  }
  return weights_;
}

std::vector<double> LocalFit::Solve(double ridge) const {
  std::vector<double> solution = right_side_;
  SolveRidge(gram_, solution.size(), ridge * squared_size_, solution);
  std::vector<double> shares(count_);
  if (IsDual()) {
    shares = std::move(solution);
  } else {
    real::MultiplyRows(design_.data(), solution, shares);
  }
  // The corrections add up to 0, but for rounding that a small ridge magnifies.
  const double excess = std::inner_product(shares.begin(), shares.end(), roots_.begin(), 0.0);
  for (size_t k = 0; k < count_; ++k)
    shares[k] = weights_[k] * (1 - excess) + roots_[k] * shares[k];
  return shares;
}

std::vector<double> LocalFit::EvenShares() const {
  std::vector<double> shares(count_);
  for (size_t k = 0; k < count_; ++k) shares[k] = table_.count(nearest_[k].index);
  Normalize(shares);
  return shares;
}

// Both mixes add up differences, so a constant column stays exact and an offset costs no precision.
void LocalFit::MixData(std::span<const double> shares, std::span<double> data) const {
  real::MixDifferences(data_rows_, shares.data(), data_rows_[0], data);
  for (size_t i = 0; i < data.size(); ++i) data[i] += data_rows_[0][i];
}

void LocalFit::Remainder(std::span<const double> shares, std::span<double> remainder) const {
  real::MixDifferences(address_rows_, shares.data(), query_.data(), remainder);
  for (double& value : remainder) value = -value;
}

}  // namespace sdm
