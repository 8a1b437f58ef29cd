#pragma once

#include <array>
#include <optional>

#include "absl/strings/string_view.h"

namespace sdm::cli {

// The seconds since 1970-01-01 UTC that a cell means under each DateOrder. "2024-01-02" means the
// same under all three, and "01/02/2024" does not.
using DateReadings = std::array<std::optional<double>, 3>;

// Reads a date, a time or both, in any of the spellings of docs/files.md, or gives no reading.
// A time without a zone is taken as UTC, and one without a date as on 1970-01-01.
DateReadings ReadDate(absl::string_view text);

// Reads 20240131, or a spreadsheet's day number such as 45322. These pass for plain numbers, so
// ask only where a date is expected.
std::optional<double> ReadDateNumber(absl::string_view text);

bool HasReading(const DateReadings& readings);
bool IsAmbiguous(const DateReadings& readings);

}  // namespace sdm::cli
