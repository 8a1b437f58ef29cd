#pragma once

#include "core/base/thread_pool.h"
#include "core/binary/addresses/stored_addresses.h"

namespace sdm {

// Grebeníček's first method: shares the locations evenly among `patterns`, and places each within
// config.pattern_radius of its pattern. `addresses` takes those in `range`.
void SeedAddresses(const BinaryConfig& config, PackedRows patterns, LocationRange range,
                   ThreadPool& pool, StoredAddresses& addresses);

// Removes all but the first of equal rows, and returns how many are left. A cue selects only some
// of the locations around a repeated pattern, and not the ones that the write selected.
size_t RemoveRepeats(std::string& patterns, size_t bits);

}  // namespace sdm
