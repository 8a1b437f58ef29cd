#pragma once

#include "core/base/thread_pool.h"
#include "core/binary/addresses/stored_addresses.h"

namespace sdm {

// Grebeníček's first method: shares the locations evenly among `patterns`, and places each within
// config.pattern_radius of its pattern. `addresses` takes those in `range`.
void SeedAddresses(const BinaryConfig& config, PackedRows patterns, LocationRange range,
                   ThreadPool& pool, StoredAddresses& addresses);

}  // namespace sdm
