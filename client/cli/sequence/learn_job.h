#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/sequence/trajectory_file.h"
#include "client/cli/session.h"
#include "sdm/sequence_memory.h"

namespace sdm::cli {

// How the sequence commands read their files.
struct FileOptions {
  TableOptions table;
  ColumnChoice choice;
  double time_step = 0;  // That files must have. 0 for any.

  // Files must then fit a memory, or the first file of one that is yet to be created.
  void Follow(const client::SequenceMemory& memory);
  void Follow(const TrajectoryFile& first);
  // Prints the file's notes.
  absl::StatusOr<TrajectoryFile> Open(const std::string& path) const;
};

// What `sdm sequence learn` does with its arguments. It reads and checks every file before it
// creates or sends anything.
struct LearnJob {
  std::string name;
  std::vector<std::string> paths;
  FileOptions files;
  std::optional<uint32_t> history;
  std::optional<uint32_t> locations;
  std::optional<std::string> model;
  std::optional<uint64_t> seed;
  std::optional<double> gain;
  std::string recording;
  client::TrainingOptions options;

  absl::Status Run(const Session& session);

 private:
  v1::ContinuousModel Model() const;
  v1::SequenceConfig Config() const;
  absl::Status CheckFlagsFit(const v1::SequenceConfig& config) const;
  absl::StatusOr<client::SequenceMemory> Create(const client::Connection& connection,
                                                const std::vector<TrajectoryFile>& opened) const;
  absl::Status CheckLengths(const std::vector<TrajectoryFile>& opened,
                            const v1::SequenceConfig& config) const;
  absl::StatusOr<uint64_t> Feed(const client::SequenceMemory& memory, TrajectoryFile& file) const;
  absl::StatusOr<uint64_t> Send(const client::SequenceMemory& memory,
                                const std::vector<TrajectoryFile>& opened);
};

}  // namespace sdm::cli
