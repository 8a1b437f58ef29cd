#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/sequence/samples.h"

namespace sdm::cli {

// What the user, or a memory that exists, says about the columns of a trajectory's file.
struct ColumnChoice {
  std::vector<std::string> coordinates;  // If empty, they are decided from the file.
  std::vector<std::string> ignored;      // See TableOptions::ignored.
  std::string split;
};

// What each column of a file is for, by index.
struct ColumnRoles {
  std::vector<size_t> coordinates;
  std::optional<size_t> time;
  std::optional<size_t> clock;  // The first time column that does not just count the rows.
  bool newest_first = false;
  std::optional<size_t> split;     // A recording ends where its value changes.
  std::vector<std::string> notes;  // On every column that is not taken as the user might expect.

  static absl::StatusOr<ColumnRoles> Decide(const TableReader& reader, const Samples& samples,
                                            const ColumnChoice& choice);
};

}  // namespace sdm::cli
