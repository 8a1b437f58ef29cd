#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

// Reads text rows or a .npy array, told apart by content. "-" is standard input. The result has
// at least one row, of 1 to 16,384 bits. A 1-D array is one row, unless `vector_is_column`.
absl::StatusOr<client::BitRows> ReadBitFile(const std::string& path, bool vector_is_column = false);

// Writes a uint8 array to a path that ends in .npy, comma-separated bits to .csv, tab-separated
// bits to .tsv, and plain rows of 0 and 1 to any other. "-" is standard output.
absl::Status WriteBitFile(const std::string& path, const client::BitRows& rows);

// One row as a string of 0 and 1.
std::string BitRowText(const client::BitRows& rows, size_t row);

}  // namespace sdm::cli
