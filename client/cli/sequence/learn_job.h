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
  std::vector<std::string> split;

  // For the rows of `file`, to be read as `memory` does, unless that is null.
  v1::SurveySequenceRequest Request(const TableFile& file,
                                    const client::SequenceMemory* memory) const;
};

// What `sdm sequence learn` does with its arguments. It reads and checks every file before it
// creates or sends anything.
struct LearnJob {
  std::string name;
  std::vector<std::string> paths;
  FileOptions files;
  std::vector<std::string> columns;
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
  absl::StatusOr<v1::SequenceConfig> Plan(const client::Connection& connection,
                                          const v1::SequenceConfig& config) const;
  absl::StatusOr<client::SequenceMemory> Create(const client::Connection& connection,
                                                const v1::SequenceConfig& config) const;
  std::string LiveName(const v1::ColumnRoles& roles, const std::vector<std::string>& series) const;
  absl::StatusOr<uint64_t> Follow(const client::Connection& connection,
                                  const client::SequenceMemory& memory, TableFile& file,
                                  v1::SurveySequenceResponse survey) const;
  absl::StatusOr<uint64_t> Feed(const client::SequenceMemory& memory,
                                const std::vector<Part>& parts) const;
  absl::StatusOr<uint64_t> Send(const client::SequenceMemory& memory,
                                const std::vector<Part>& parts);
  absl::Status Show(const Session& session, const client::SequenceMemory& memory,
                    uint64_t rows) const;
};

}  // namespace sdm::cli
