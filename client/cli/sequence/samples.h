#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/csv/table_reader.h"

namespace sdm::cli {

// Rows of a table as numbers, held column by column. A missing cell is NaN, and a text cell is a
// number that changes whenever the text does.
struct Samples {
  std::vector<std::vector<double>> columns;
  std::vector<uint64_t> lines;

  size_t size() const { return lines.size(); }
  void Reverse();

  // Reads to the end or, unless `wait`, as far as a pipe has come. Empty at the end.
  static absl::StatusOr<Samples> Read(TableReader& reader, bool wait);
};

}  // namespace sdm::cli
