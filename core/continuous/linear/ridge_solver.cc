#include "core/continuous/linear/ridge_solver.h"

#include <Eigen/Cholesky>
#include <algorithm>

namespace sdm {

void SolveRidge(std::span<const double> gram, size_t size, double ridge, std::span<double> rows) {
  // Eigen's order of summation follows the alignment, so it works on its own copies.
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Map(gram.data(), size, size);
  matrix.diagonal().array() += ridge;
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factors(matrix);
  if (factors.info() != Eigen::Success) {
    std::ranges::fill(rows, 0.0);
    return;
  }
  auto given = Eigen::MatrixXd::Map(rows.data(), size, rows.size() / size);
  Eigen::MatrixXd solution = given;
  if (solution.cols() == 1) {
    factors.solveInPlace(solution.col(0));
  } else {
    factors.solveInPlace(solution);
  }
  given = solution;
}

}  // namespace sdm
