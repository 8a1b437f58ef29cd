#pragma once

#include <span>
#include <vector>

#include "server/rows/key_column.h"

// Tells the series in a table apart.
namespace sdm::rows {

// One group for each set of values in `keys`, in order of arrival.
Grouping GroupByValue(const Keys& keys, size_t rows);
// A new group wherever a value changes.
Grouping GroupByRun(const Keys& keys, size_t rows);

// The columns whose names and runs show that they name series.
Keys FindNamedSeries(const Keys& columns, size_t rows);

// Adds to `series` the fewest of `columns` that leave hardly a series with a time twice. Returns
// how many rows still repeat a time; if that is many, it has added none.
size_t ExplainRepeats(std::span<const double> times, const Keys& columns, Keys& series);

// How many rows have the time of an earlier one in their group.
size_t CountRepeats(std::span<const double> times, const Grouping& grouping);

}  // namespace sdm::rows
