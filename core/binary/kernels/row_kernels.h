#pragma once

#include <cstdint>
#include <span>

#include "core/binary/kernels/hit.h"

// Operations on rows that are held as words. `known` has as many words as a row.
namespace sdm {

// The known bits in which two rows differ.
int Distance(const uint64_t* a, const uint64_t* b, std::span<const uint64_t> known);

inline constexpr size_t kRowsAtOnce = 4;

// Adds the hits among `count` rows, in order. The first is at location `first`. It reads on to a
// multiple of kRowsAtOnce.
void ScanRowByRow(const uint64_t* rows, uint32_t first, size_t count, const uint64_t* cue,
                  std::span<const uint64_t> known, Search& search);

}  // namespace sdm
