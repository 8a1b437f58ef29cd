#include "core/binary/growing/neighbours.h"

#include <algorithm>
#include <cmath>

#include "core/binary/kernels/batch_scan.h"
#include "core/binary/kernels/row_kernels.h"

namespace sdm {
namespace {

constexpr size_t kTile = GrownLocations::kTileLocations;

size_t DivideUp(size_t count, size_t by) { return (count + by - 1) / by; }

// Which of one cue's hits are worth keeping.
struct Quota {
  // Leaves those hits, and narrows the search to the ones that would displace them.
  void Apply(Search& search) {
    if (search.hits.size() < wanted) return;
    const size_t near =
        std::ranges::count_if(search.hits, [this](Hit hit) { return hit.distance <= chance; });
    kept = std::max(wanted, std::min(near, kMaxNeighbours));
    // Later locations lose ties, so they must be strictly nearer.
    search.radius = KeepNearest(kept, search.hits) - 1;
    if (near < kMaxNeighbours) search.radius = std::max(search.radius, chance);
  }

  // Doing so after every hit would cost more than the wider search does.
  void ApplyIfDue(Search& search) {
    if (2 * search.hits.size() > 3 * kept) Apply(search);
  }

  size_t wanted;
  int chance;
  size_t kept = 0;
};

// Some cues against the locations [first, last), of which `first` starts a tile.
struct Task {
  const GrownLocations& table;
  std::span<const Cue> cues;
  std::vector<Quota> quotas;
  std::span<Search> searches;
  size_t first;
  size_t last;

  void RunAsBatch() {
    const size_t most =
        std::max(std::ranges::max(quotas, {}, &Quota::wanted).wanted, kMaxNeighbours);
    const std::unique_ptr<BatchScan> scan = BatchScan::Create(table.bits(), cues, most);
    for (size_t at = first; at < last; at += kTile) {
      scan->ScanRows(table.words(at), at + kTile < last ? table.words(at + kTile) : nullptr, at,
                     std::min(kTile, last - at), searches);
      for (size_t i = 0; i < cues.size(); ++i) quotas[i].ApplyIfDue(searches[i]);
    }
  }

  void RunCueByCue() {
    const size_t words = WordsFor(table.bits());
    std::vector<uint64_t> storage(2 * cues.size() * words);
    const auto row = [&](size_t index) { return std::span(storage).subspan(index * words, words); };
    for (size_t i = 0; i < cues.size(); ++i) {
      ToWords(cues[i].bits, row(2 * i));
      KnownWords(cues[i], table.bits(), row(2 * i + 1));
    }
    // Every location is a hit until the search has narrowed, so the first steps are short.
    for (size_t at = first, step = kMaxNeighbours; at < last;
         at += step, step = std::min(at - first, kTile)) {
      for (size_t i = 0; i < cues.size(); ++i) {
        ScanRowByRow(table.words(at), at, std::min(step, last - at), row(2 * i).data(),
                     row(2 * i + 1), searches[i]);
        quotas[i].ApplyIfDue(searches[i]);
      }
    }
  }
};

}  // namespace

int ChanceRadius(size_t bits) {
  const auto n = static_cast<double>(bits);
  return static_cast<int>(std::floor(n / 2 - 2.5 * std::sqrt(n)));
}

std::vector<std::vector<Hit>> NeighbourSearch::Find(std::span<const Cue> cues,
                                                    size_t wanted) const {
  std::vector<std::vector<Hit>> neighbours(cues.size());
  std::vector<Lookup> lookups(cues.size());
  for (size_t i = 0; i < cues.size(); ++i) lookups[i] = {cues[i], wanted, &neighbours[i]};
  shared_pass_.Run(lookups, table_.size() * PackedBytes(table_.bits()),
                   [this](const std::vector<Lookup*>& all) { Scan(all); });
  return neighbours;
}

void NeighbourSearch::Scan(const std::vector<Lookup*>& lookups) const {
  std::vector<Cue> cues(lookups.size());
  std::vector<Quota> quotas(lookups.size());
  for (size_t i = 0; i < cues.size(); ++i) {
    cues[i] = lookups[i]->cue;
    quotas[i] = {lookups[i]->wanted,
                 ChanceRadius(cues[i].known.empty() ? table_.bits() : CountOnes(cues[i].known))};
  }
  // Each group of cues pays for copying the tiles, and each range of tiles for preparing the cues.
  constexpr size_t kMinRangeTiles = 32;
  constexpr size_t kMinGroupCues = 32;
  const size_t tiles = DivideUp(table_.size(), kTile);
  const size_t full_groups = DivideUp(cues.size(), BatchScan::kMaxCues);
  const size_t ranges =
      std::clamp<size_t>(tiles / kMinRangeTiles, 1, DivideUp(4 * pool_.threads(), full_groups));
  const size_t groups =
      std::max(full_groups, std::min(pool_.threads() / ranges, cues.size() / kMinGroupCues));

  std::vector<Search> searches(ranges * cues.size(), {.radius = static_cast<int>(table_.bits())});
  const auto of_range = [&](size_t range) {
    return std::span(searches).subspan(range * cues.size());
  };
  const auto start_of = [&](size_t group) { return cues.size() * group / groups; };
  pool_.ParallelFor(ranges * groups, [&](size_t index) {
    const size_t range = index / groups;
    const size_t first = start_of(index % groups);
    const size_t count = start_of(index % groups + 1) - first;
    Task task{.table = table_,
              .cues = std::span(cues).subspan(first, count),
              .quotas = {&quotas[first], &quotas[first] + count},
              .searches = of_range(range).subspan(first, count),
              .first = tiles * range / ranges * kTile,
              .last = std::min<size_t>(tiles * (range + 1) / ranges * kTile, table_.size())};
    count >= BatchScan::kMinCues ? task.RunAsBatch() : task.RunCueByCue();
    for (size_t i = 0; i < count; ++i) task.quotas[i].Apply(task.searches[i]);
  });

  for (size_t i = 0; i < cues.size(); ++i) {
    std::vector<Hit>& hits = searches[i].hits;
    for (size_t range = 1; range < ranges; ++range) {
      hits.insert(hits.end(), of_range(range)[i].hits.begin(), of_range(range)[i].hits.end());
    }
    if (ranges > 1) quotas[i].Apply(searches[i]);
    *lookups[i]->hits = std::move(hits);
  }
}

}  // namespace sdm
