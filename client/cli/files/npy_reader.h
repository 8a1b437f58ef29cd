#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "client/cli/files/input_file.h"
#include "client/cli/files/npy_header.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

// Reads a .npy array with one element a bit. Memory grows with the bytes that arrive, whatever
// the header claims. A 1-D array is one row, unless `vector_is_column`.
absl::StatusOr<client::BitRows> ReadNpyBits(InputFile& file, bool vector_is_column = false);

// Reads the next elements of an array whose header has been read. They may be of any type, but must
// be whole numbers.
absl::Status ReadNpyIntegers(InputFile& file, const NpyHeader& header, std::span<int64_t> out);

}  // namespace sdm::cli
