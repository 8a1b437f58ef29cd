#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/base/combiner.h"

namespace sdm {

// Lets concurrent small calls share one pass over a table that is too large for the caches. A lone
// call never waits. Thread-safe.
template <typename Lookup>
class SharedPass {
 public:
  using Lookups = std::vector<Lookup*>;

  // Returns once a `scan`, this caller's or another's, has filled in `own`.
  void Run(std::span<Lookup> own, size_t table_bytes,
           absl::FunctionRef<void(const Lookups&)> scan) {
    Lookups lookups(own.size());
    std::ranges::transform(own, lookups.begin(), [](Lookup& lookup) { return &lookup; });
    if (own.size() >= kEnoughLookups || table_bytes <= kCachedBytes) return scan(lookups);
    calls_.Submit(lookups, [&](std::span<Lookups* const> waiting) {
      Lookups all;
      size_t served = 0;
      for (; served < waiting.size() && all.size() < kEnoughLookups; ++served) {
        all.insert(all.end(), waiting[served]->begin(), waiting[served]->end());
      }
      scan(all);
      return served;
    });
  }

 private:
  static constexpr size_t kCachedBytes = 4 << 20;
  static constexpr size_t kEnoughLookups = 32;

  Combiner<Lookups> calls_;
};

}  // namespace sdm
