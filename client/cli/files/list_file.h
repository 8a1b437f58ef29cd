#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/files/input_file.h"

// Files with one value for each row: text with one a line, or a .npy vector of whole numbers. Empty
// lines and the spaces around a value do not count, and a value may stand in a spreadsheet's
// quotes.
namespace sdm::cli {

absl::StatusOr<std::vector<std::string>> ReadKeys(InputFile& file);
absl::StatusOr<std::vector<uint32_t>> ReadWeights(InputFile& file);

// A .npy vector, or an array of one column.
absl::StatusOr<std::vector<int64_t>> ReadNpyVector(InputFile& file);

}  // namespace sdm::cli
