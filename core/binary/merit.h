#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/binary/counters/counter_store.h"
#include "core/binary/counters/write_totals.h"
#include "core/binary/types/packed_rows.h"

namespace sdm {

// How much each selected location would have helped to predict `data`, which has just been added
// to its counters: the sum over data bits of (bit - p) * (the location's own probability - p),
// where p is the memory's probability, all as they were before the write. In units of 2^-24.
std::vector<int64_t> MeasureMerits(std::span<const uint32_t> selected, PackedRow data,
                                   const CounterStore& counters, const WriteTotals& totals);

}  // namespace sdm
