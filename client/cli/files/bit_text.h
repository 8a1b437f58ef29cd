#pragma once

#include "absl/status/statusor.h"
#include "client/cli/files/input_file.h"
#include "sdm/bit_rows.h"

namespace sdm::cli {

// Reads text with one row of bits a line, in the spellings that docs/files.md lists.
absl::StatusOr<client::BitRows> ReadTextBits(InputFile& file);

}  // namespace sdm::cli
