#include "core/binary/kernels/hit.h"

#include <algorithm>

namespace sdm {

int KeepNearest(size_t count, std::vector<Hit>& hits) {
  const auto [nearest, farthest] = std::ranges::minmax(hits, {}, &Hit::distance);
  std::vector<uint32_t> histogram(farthest.distance - nearest.distance + 1);
  for (const Hit& hit : hits) ++histogram[hit.distance - nearest.distance];
  int cutoff = nearest.distance;
  size_t ties = count;
  for (; histogram[cutoff - nearest.distance] < ties; ++cutoff) {
    ties -= histogram[cutoff - nearest.distance];
  }
  size_t kept = 0;
  for (const Hit hit : hits) {
    const bool kept_tie = hit.distance == cutoff && ties > 0;
    ties -= kept_tie ? 1 : 0;
    hits[kept] = hit;
    kept += hit.distance < cutoff || kept_tie ? 1 : 0;
  }
  hits.resize(kept);
  return cutoff;
}

}  // namespace sdm
