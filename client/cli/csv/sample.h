#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/csv/cell_kinds.h"
#include "client/cli/csv/record_reader.h"
#include "client/cli/csv/table_options.h"

namespace sdm::cli {

inline constexpr size_t kSampleRecords = 100;

// The first records of a file, cut at one delimiter.
struct Sample {
  char delimiter = kNoDelimiter;
  std::vector<Record> records;
  size_t width = 0;  // The number of cells in a typical record.
  absl::Status end;  // The error at which reading stopped, if any.
};

// Cuts `start`, the first whole lines of the file `name`, at the delimiter that suits it best.
// `kinds` then knows its cells.
absl::StatusOr<Sample> TakeSample(const std::string& name, absl::string_view start,
                                  const TableOptions& options, CellKinds& kinds);

// Whether `record` is no part of any table: a line to skip, a code fence or Excel's sep= line.
bool IsSkipped(const Record& record, const TableOptions& options);

}  // namespace sdm::cli
