#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/csv/table_options.h"
#include "client/cli/session.h"
#include "sdm/v1/table.pb.h"

namespace sdm::cli {

// The arguments of `sdm table learn` and `sdm table label`.
struct LearnArguments {
  std::string name;
  std::string path;
  v1::TableConfig wanted;  // Without its columns.
  bool seed_given = false;
  bool allow_absent_columns = false;
  std::string request_id;
  TableOptions file_options;
};

// Checks the whole file, creates the memory if there is none, and teaches it the rows.
absl::Status LearnFile(const Session& session, const LearnArguments& arguments);

// `sdm table label`: the same for a file of keys and labels. It needs no settings.
absl::Status LabelFile(const Session& session, const LearnArguments& arguments);

}  // namespace sdm::cli
