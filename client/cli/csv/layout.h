#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/csv/cell_kinds.h"
#include "client/cli/csv/table_options.h"

namespace sdm::cli {

// Where the table stands in a file.
struct Layout {
  char delimiter = ',';
  uint64_t first_data_line = 1;
  // One a column; empty where a column has no name. Several header rows are joined with spaces.
  std::vector<std::string> names;
  std::vector<Record> header;  // Its rows as they stand, with any row of units.
  uint64_t units_line = 0;     // 0 if there is none.
};

// Finds the delimiter and the header in `start`, the first whole lines of the file `name`. It goes
// by the first 100 rows.
//
// Several header rows are joined where one does not tell the columns apart, or pandas wrote them. A
// row of rising years, or of dates above numbers, is a header. Code fences, Excel's `sep=` line, a
// row of dashes below the header and empty columns at the right are skipped. R's row names, which
// have no cell in the header, become a column with no name.
absl::StatusOr<Layout> FindLayout(const std::string& name, absl::string_view start,
                                  const TableOptions& options, CellKinds& kinds);

}  // namespace sdm::cli
