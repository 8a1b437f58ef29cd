#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/csv/table_options.h"
#include "client/cli/session.h"

namespace sdm::cli {

// The arguments of `sdm table predict`.
struct PredictArguments {
  std::string name;
  std::string path;
  std::string out_path = "-";
  std::vector<std::string> kept_columns;
  bool allow_absent_columns = false;
  TableOptions file_options;
};

// Writes a prediction for each row of the file. Rows from a pipe are answered as they come.
absl::Status PredictFile(const Session& session, const PredictArguments& arguments);

}  // namespace sdm::cli
