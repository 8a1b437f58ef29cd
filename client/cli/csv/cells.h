#pragma once

#include <optional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/csv/table.h"

namespace sdm::cli {

// Whether the cell is empty, a word such as "?" or "NA", or one of the user's own.
bool IsMissing(absl::string_view text, const TableOptions& options);
// Whether it is missing among numbers, dates or booleans, as "-" and "none" are. Among text these
// are values.
bool IsPlaceholder(absl::string_view text);

// Whether the cell reads as a number or a date in some spelling. "2m" does not: it may be a name.
bool IsValue(absl::string_view text);

// Sets the type and number of a cell from its text. An error names the value and, where a flag
// settles it, the flag; it is INVALID_ARGUMENT if the cell is not of the column's type, and
// FAILED_PRECONDITION if the cell's spelling is ambiguous or unlike the column's.
absl::Status ParseCell(const Column& column, const TableOptions& options, Cell& cell);

}  // namespace sdm::cli
