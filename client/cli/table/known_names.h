#pragma once

#include "absl/status/status.h"
#include "client/cli/csv/table.h"
#include "sdm/table_memory.h"

namespace sdm::cli {

// Adds to `options.names` the words for missing, such as "NA", that the memory has learned as a
// class or a category, so that a later file is read as the one that taught them.
absl::Status AddKnownNames(const client::TableMemory& memory, TableOptions& options);

}  // namespace sdm::cli
