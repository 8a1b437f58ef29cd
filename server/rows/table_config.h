#pragma once

#include "absl/status/statusor.h"
#include "core/table/encoding/dictionary.h"
#include "core/table/types/config.h"
#include "sdm/v1/table.pb.h"

// A table's settings. The server keeps them as a message, and the core gets what it learns by.
namespace sdm::rows {

// Checks all the settings.
absl::StatusOr<table::Config> ToCoreConfig(const v1::TableConfig& config);

// Whether a memory's column of this type holds names, and not numbers.
inline bool HoldsNames(v1::ColumnType type) {
  return type == v1::COLUMN_TYPE_CATEGORY || type == v1::COLUMN_TYPE_BOOLEAN ||
         type == v1::COLUMN_TYPE_TEXT;
}

// Sets `categories_like_missing`.
void ListNamesLikeMissing(const table::Dictionary& names, v1::ColumnSpec& spec);

}  // namespace sdm::rows
