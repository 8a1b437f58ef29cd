#pragma once

#include <cstddef>
#include <span>

namespace sdm {

// Solves (gram + ridge · I) x = b for each row b of `rows`, in place. `gram` is a symmetric matrix
// of `size` rows, of which the upper triangle is read. Gives zeros if the sum is too near singular.
void SolveRidge(std::span<const double> gram, size_t size, double ridge, std::span<double> rows);

}  // namespace sdm
