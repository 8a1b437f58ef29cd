#pragma once

#include <functional>

namespace sdm {

// Long reads poll this, from any thread, and give up with CANCELLED once it returns true.
using IsCancelled = std::function<bool()>;

inline bool NeverCancelled() { return false; }

}  // namespace sdm
