#pragma once

#include <span>

#include "core/binary/binary_memory.h"

// A memory split by location into parts of whole blocks. Every part takes every write; reads add up
// the parts' votes (tally.h). BinaryMemory::Load makes a part from a save of the whole.
namespace sdm {

// Whether each location takes a write without regard to the others, and each part would have some.
bool CanSplit(const BinaryConfig& config, uint32_t parts);

LocationRange RangeOfPart(const BinaryConfig& config, uint32_t part, uint32_t parts);

// Whether `address` selects any location of `part`. It stops at the first, and reads nothing that a
// write changes.
bool SelectsAny(const BinaryMemory& part, PackedRow address);

// Writes the save of a new memory that can be split, without holding that memory in RAM.
absl::Status SaveNewMemory(const BinaryConfig& config, PackedRows patterns, ThreadPool& pool,
                           StateWriter& out);

// Joins the saves of all the parts, in order and after the same writes, into a save of the whole.
absl::Status JoinSaves(const BinaryConfig& config, std::span<StateReader* const> parts,
                       StateWriter& out);

}  // namespace sdm
