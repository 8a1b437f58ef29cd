#pragma once

#include <string>
#include <vector>

#include "client/cli/csv/csv_writer.h"
#include "client/cli/output/report.h"
#include "client/cli/sequence/trajectory_file.h"

namespace sdm::cli {

// Writes predicted rows under the header of the file that they continue, with their times and the
// name of their series. Other columns stay empty, and the ends of intervals follow them. As JSON,
// the rows are held until the end.
class ForecastWriter {
 public:
  // Both files must outlive the writer.
  ForecastWriter(const Trajectories& cue, OutputFile& out, bool json, bool with_distance)
      : cue_(cue), out_(out), csv_(out), json_(json), with_distance_(with_distance) {}

  // The next rows after one of the cue's recordings.
  absl::Status Write(int recording, const v1::PredictSequenceResponse& part);
  absl::Status Commit();

 private:
  absl::Status WriteHeader(bool with_interval);
  absl::Status WriteCsv(int recording, const v1::PredictSequenceResponse& part);
  void Hold(int recording, const v1::PredictSequenceResponse& part);

  const Trajectories& cue_;
  OutputFile& out_;
  CsvWriter csv_;
  const bool json_;
  const bool with_distance_;
  bool has_begun_ = false;
  Report::List rows_;
  Report::List lows_;
  Report::List highs_;
  Report::List distances_;
  Report::List keys_;  // Each row's time and series.
};

}  // namespace sdm::cli
