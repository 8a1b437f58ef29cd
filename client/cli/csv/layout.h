#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/csv/table.h"

namespace sdm::cli {

// Where the table stands in a file.
struct Layout {
  char delimiter = ',';
  uint64_t header_line = 0;  // 0 if there is no header.
  uint64_t first_data_line = 1;
  // The header's cells, one a column; empty where a column has no name.
  std::vector<std::string> names;
};

// Finds the delimiter and the header in `start`, the first whole lines of the file `name`.
absl::StatusOr<Layout> FindLayout(const std::string& name, absl::string_view start,
                                  const TableOptions& options);

}  // namespace sdm::cli
