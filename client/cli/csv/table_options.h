#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sdm/v1/rows.pb.h"

namespace sdm::cli {

// What the flags of table_flags.h say about a table file. The rest is decided from the file.
struct TableOptions {
  std::optional<char> delimiter;
  std::vector<uint64_t> header_lines;  // Just 0 if the file has no header.
  std::vector<uint64_t> skip_lines;
  std::string encoding;
  v1::RowFormat format;  // For the server, which reads the cells.

  // Do not wait for the end of a pipe: decide from the rows that arrive in its first moments, and
  // check the later ones as they are read.
  bool follow = false;

  // No part of the table stands above this line.
  uint64_t first_line() const { return header_lines.empty() ? 0 : std::ranges::min(header_lines); }
};

}  // namespace sdm::cli
