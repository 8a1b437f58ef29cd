#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/csv/table.h"
#include "client/cli/session.h"
#include "sdm/v1/table.pb.h"

namespace sdm::cli {

// The arguments of `sdm table learn`.
struct LearnArguments {
  std::string name;
  std::string path;
  // What the flags ask for. `columns` has just the types given, and may name the label.
  // LearnFile adds those of `file_options.ignored`.
  v1::TableConfig wanted;
  bool seed_given = false;
  bool allow_absent_columns = false;
  std::string request_id;
  TableOptions file_options;
};

// Checks the whole file, creates the memory if there is none, and teaches it the rows.
absl::Status LearnFile(const Session& session, LearnArguments arguments);

}  // namespace sdm::cli
