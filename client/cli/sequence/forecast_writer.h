#pragma once

#include <span>
#include <vector>

#include "client/cli/csv/csv_writer.h"
#include "client/cli/sequence/trajectory_file.h"

namespace sdm::cli {

// Writes predicted rows under the header of the file that they continue. Its time column goes on at
// its usual step, and the columns that are not learned stay empty.
class ForecastWriter {
 public:
  // Both files must outlive the writer.
  ForecastWriter(const TrajectoryFile& cue, OutputFile& out, bool with_distance);

  // Writes the header before the first row.
  absl::Status WriteRow(std::span<const double> coordinates, double distance);

 private:
  absl::Status WriteHeader();
  void WriteTime();

  const TrajectoryFile& cue_;
  CsvWriter csv_;
  const bool with_distance_;
  const double step_;
  std::vector<std::optional<size_t>> coordinate_of_;  // For each column of the file.
  uint64_t rows_ = 0;
};

}  // namespace sdm::cli
