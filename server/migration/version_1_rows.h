#pragma once

#include "absl/status/statusor.h"
#include "core/table/encoding/labels.h"
#include "internal/table.pb.h"
#include "sdm/v1/table_service.pb.h"

namespace sdm::server::version_1 {

// Version 1 logged a table's cells as they came, and read them by the rules here, which must never
// change. `config` and `labels` are the memory's before the rows. An error means that version 1
// refused them too.
absl::StatusOr<stored::TableRows> ReadRows(const v1::LearnTableRequest& request,
                                           const v1::TableConfig& config, table::Labels labels);

}  // namespace sdm::server::version_1
