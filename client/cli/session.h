#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "client/cli/output/report.h"
#include "sdm/connection.h"

namespace sdm::cli {

// What one kind of memory adds to the commands that serve all kinds.
struct KindCommands {
  std::function<absl::StatusOr<Report>(const client::Connection&, const std::string& name)> stats;
  // Writes files into an existing `folder`. Null for a kind that has no export.
  std::function<absl::StatusOr<Report>(const client::Connection&, const std::string& name,
                                       const std::string& folder)>
      export_files;
};

// What every command is given: the flags that all share, and the connection that they describe.
struct Session {
  // Takes the settings that variables give.
  absl::Status ReadEnvironment();

  // Each call opens a connection of its own.
  absl::StatusOr<client::Connection> Connect() const;

  // Prints a command's result in the form that the user asked for.
  absl::Status Show(const Report& report) const {
    return Print(json ? report.Json() : report.Text());
  }

  client::ConnectionOptions options;
  std::string token_file;
  std::optional<absl::Duration> retry_for;  // If the user gave it.
  bool json = false;
  std::map<std::string, KindCommands> kinds;
};

// Marks an error as a misuse of the command line, which exits with 2.
absl::Status MisuseError(absl::string_view message);
bool IsMisuse(const absl::Status& status);

// A line for standard error if the user interrupts the load that is about to start, which says how
// to resume it.
void ExplainInterruption(const std::string& load_id);

}  // namespace sdm::cli
