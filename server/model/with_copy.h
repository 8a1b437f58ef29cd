#pragma once

#include <cstddef>

namespace sdm::server {

// What a model that is saved through a copy reserves: room for itself, and for the copy.
inline size_t WithCopy(size_t bytes) { return 2 * bytes; }

}  // namespace sdm::server
