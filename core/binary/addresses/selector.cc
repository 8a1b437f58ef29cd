#include "core/binary/addresses/selector.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/binary/types/binomial.h"

namespace sdm {
namespace {

// Every cue of a batch scans this much of the addresses, from the cache, before the next part.
constexpr size_t kStepBytes = 128 << 10;
constexpr size_t kSharedPassTableBytes = 16 << 20;
constexpr size_t kSharedPassCues = 32;

// Work is counted in generated blocks scanned for one cue. Small shards pay only where a core would
// else be idle.
constexpr size_t kStoredBlockWork = 8;
constexpr size_t kMinShardWorkWhenIdle = 240;
constexpr size_t kMinShardWorkWhenBusy = 2000;

// How a pass over the addresses is cut up.
struct Pace {
  size_t shards_per_thread;
  size_t min_step_blocks;
  bool gathers;
};

// A few cues gain more from long runs of RAM than from the cache.
Pace PaceFor(size_t cues) {
  constexpr size_t kFewCues = 5;
  if (cues <= kFewCues) return {.shards_per_thread = 4, .min_step_blocks = 64, .gathers = false};
  return {.shards_per_thread = 16, .min_step_blocks = 1, .gathers = true};
}

double WantedShare(const BinaryConfig& config) {
  if (config.nearest == 0) return Binomial(config.address_bits).ShareWithin(config.radius);
  // A margin of four standard deviations makes a second scan rare.
  return (config.nearest + 4 * std::sqrt(config.nearest) + 8) / config.locations;
}

// Keeps the `count` nearest hits, in order and with ties to the lower location, and returns the
// distance of the farthest. There are at least that many.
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

}  // namespace

Selector::Selector(const BinaryConfig& config, const AddressSpace& addresses, uint32_t locations,
                   ThreadPool& pool)
    : config_(config),
      addresses_(addresses),
      pool_(pool),
      locations_(locations),
      blocks_(BlocksFor(locations)),
      wanted_share_(WantedShare(config)),
      whole_cue_radius_(config.nearest == 0 ? static_cast<int>(config.radius)
                                            : FirstRadius(config.address_bits)) {}

absl::Status Selector::CheckMask(PackedRow known) const {
  // With k bits known, even an exact match takes in one location in 2^k.
  constexpr double kAlwaysAffordable = 1 << 16;
  const size_t known_bits = CountOnes(known);
  const double matches = std::ldexp(config_.locations, -static_cast<int>(known_bits));
  if (known_bits > 0 &&
      matches <= std::max(kAlwaysAffordable, 2 * wanted_share_ * config_.locations)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "only %d bits are marked as known, too few to tell %d locations apart; a one in the mask "
      "marks a known bit",
      known_bits, config_.locations));
}

// A partly known cue is measured on fewer bits, so its radius shrinks to select as many locations.
int Selector::FirstRadius(uint32_t known_bits) const {
  if (config_.HasUniformAddresses()) {
    return static_cast<int>(Binomial(known_bits).RadiusFor(wanted_share_));
  }
  if (config_.nearest > 0) return static_cast<int>(known_bits);
  return static_cast<int>(config_.radius * known_bits / config_.address_bits);
}

std::vector<Selection> Selector::Select(std::span<const Cue> cues) const {
  if (FavoursBatches()) return SelectTogether(cues);
  std::vector<Selection> selections(cues.size());
  pool_.ParallelFor(cues.size(), [&](size_t i) { selections[i] = Select(cues[i]); });
  return selections;
}

Selection Selector::Select(const Cue& cue) const { return std::move(SelectTogether({&cue, 1})[0]); }

std::vector<Selection> Selector::SelectTogether(std::span<const Cue> cues) const {
  std::vector<Search> storage(cues.size());
  Searches searches;
  for (size_t i = 0; i < cues.size(); ++i) {
    storage[i].probe = addresses_.MakeProbe(cues[i]);
    storage[i].radius =
        cues[i].known.empty() ? whole_cue_radius_ : FirstRadius(CountOnes(cues[i].known));
    searches.push_back(&storage[i]);
  }

  if (cues.size() < kSharedPassCues && blocks_ * addresses_.BlockBytes() > kSharedPassTableBytes) {
    shared_pass_.Submit(searches, [this](std::span<Searches* const> waiting) {
      Searches all;
      size_t served = 0;
      for (; served < waiting.size() && all.size() < kSharedPassCues; ++served) {
        all.insert(all.end(), waiting[served]->begin(), waiting[served]->end());
      }
      Scan(all);
      return served;
    });
  } else {
    Scan(searches);
  }

  std::vector<Selection> selections(cues.size());
  for (size_t i = 0; i < cues.size(); ++i) {
    Search& search = storage[i];
    if (search.hits.size() < config_.nearest) {
      search.radius = static_cast<int>(config_.address_bits);
      Scan({&search});
    }
    if (config_.nearest > 0) KeepNearest(config_.nearest, search.hits);
    selections[i].resize(search.hits.size());
    std::ranges::transform(search.hits, selections[i].begin(), &Hit::location);
  }
  return selections;
}

void Selector::Scan(const Searches& searches) const {
  const size_t min_shard_work =
      pool_.HasSpareThreads() ? kMinShardWorkWhenIdle : kMinShardWorkWhenBusy;
  const size_t block_work = FavoursBatches() ? kStoredBlockWork : 1;
  const size_t work = searches.size() * blocks_ * block_work * BlocksFor(config_.address_bits);
  const size_t per_thread = PaceFor(searches.size()).shards_per_thread;
  const size_t most = pool_.threads() == 1 ? 1 : std::min(blocks_, per_thread * pool_.threads());
  const size_t shards = std::clamp<size_t>(work / min_shard_work, 1, most);

  std::vector<std::vector<Hit>> hits(shards * searches.size());
  pool_.ParallelFor(shards, [&](size_t shard) {
    ScanShard(searches, blocks_ * shard / shards, blocks_ * (shard + 1) / shards,
              std::span(hits).subspan(shard * searches.size(), searches.size()));
  });
  for (size_t i = 0; i < searches.size(); ++i) {
    std::vector<Hit>& all = searches[i]->hits;
    all = std::move(hits[i]);
    for (size_t shard = 1; shard < shards; ++shard) {
      const std::vector<Hit>& part = hits[shard * searches.size() + i];
      all.insert(all.end(), part.begin(), part.end());
    }
  }
}

void Selector::ScanShard(const Searches& searches, size_t first, size_t last,
                         std::span<std::vector<Hit>> hits) const {
  std::vector<int> radii;
  for (const Search* search : searches) radii.push_back(search->radius);
  const Pace pace = PaceFor(searches.size());
  const size_t longest = std::max(kStepBytes / addresses_.BlockBytes(), pace.min_step_blocks);
  // Among addresses that follow the data, every location is a hit until the radius has tightened.
  const bool starts_wide = config_.nearest > 0 && !config_.HasUniformAddresses();
  size_t step = starts_wide ? 1 : longest;
  for (Stretch stretch{.last = first}; stretch.last < last; step = std::min(2 * step, longest)) {
    stretch.first = stretch.last;
    stretch.last = std::min(last, stretch.first + step);
    if (pace.gathers) addresses_.Gather(stretch);
    for (size_t i = 0; i < searches.size(); ++i) {
      searches[i]->probe->Scan(stretch, radii[i], hits[i]);
      while (!hits[i].empty() && hits[i].back().location >= locations_) hits[i].pop_back();
      // Later locations lose ties, so they must be strictly nearer than the farthest kept.
      if (config_.nearest > 0 && hits[i].size() >= 2 * size_t{config_.nearest}) {
        radii[i] = KeepNearest(config_.nearest, hits[i]) - 1;
      }
    }
  }
}

}  // namespace sdm
