#pragma once

#include <string>

#include "client/cli/output/report.h"
#include "sdm/binary_memory.h"

// A binary memory as a folder of arrays. docs/papers.md lists the files.
namespace sdm::cli {

absl::StatusOr<Report> ExportBinaryFiles(const client::Connection& connection,
                                         const std::string& name, const std::string& folder);
absl::StatusOr<client::BinaryMemory> ImportBinaryFiles(const client::Connection& connection,
                                                       const std::string& name,
                                                       const std::string& folder);

}  // namespace sdm::cli
