#pragma once

#include "absl/status/statusor.h"
#include "client/cli/files/input_file.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

// Reads a .npy array with one element a bit. Memory grows with the bytes that arrive, whatever
// the header claims. A 1-D array is one row, unless `vector_is_column`.
absl::StatusOr<client::BitRows> ReadNpyBits(InputFile& file, bool vector_is_column = false);

}  // namespace sdm::cli
