#include "core/binary/addresses/selector.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/binary/kernels/batch_scan.h"
#include "core/binary/types/binomial.h"

namespace sdm {
namespace {

// Long runs of RAM are fetched fastest.
constexpr size_t kStepBlocks = 64;

// Work is counted in generated blocks scanned for one cue. Small shards pay only where a core would
// else be idle.
constexpr size_t kStoredBlockWork = 8;
constexpr size_t kMinShardWorkWhenIdle = 240;
constexpr size_t kMinShardWorkWhenBusy = 2000;

double WantedShare(const BinaryConfig& config) {
  if (config.nearest == 0) return Binomial(config.address_bits).ShareWithin(config.radius);
  // A margin of four standard deviations makes a second scan rare.
  return (config.nearest + 4 * std::sqrt(config.nearest) + 8) / config.locations;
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
      expected_selected_(config.ExpectedSelected().value_or(0)),
      whole_cue_radius_(config.nearest == 0 ? static_cast<int>(config.radius)
                                            : FirstRadius(config.address_bits)) {}

absl::StatusOr<double> Selector::CheckMask(PackedRow known) const {
  // With k bits known, even an exact match takes in one location in 2^k.
  constexpr double kAlwaysAffordable = 1 << 16;
  const size_t known_bits = CountOnes(known);
  const double matches = std::ldexp(config_.locations, -static_cast<int>(known_bits));
  if (known_bits > 0 &&
      matches <= std::max(kAlwaysAffordable, 2 * wanted_share_ * config_.locations)) {
    if (config_.nearest > 0 || !config_.HasUniformAddresses()) return config_.nearest;
    return Binomial(known_bits).ShareWithin(FirstRadius(known_bits)) * config_.locations;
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
  std::vector<Selection> selections(cues.size());
  if (!FavoursBatches()) {
    pool_.ParallelFor(cues.size(), [&](size_t i) { selections[i] = Select(cues[i]); });
    return selections;
  }
  for (size_t first = 0; first < cues.size(); first += BatchScan::kMaxCues) {
    const size_t count = std::min(BatchScan::kMaxCues, cues.size() - first);
    std::ranges::move(SelectTogether(cues.subspan(first, count)), &selections[first]);
  }
  return selections;
}

Selection Selector::Select(const Cue& cue) const { return std::move(SelectTogether({&cue, 1})[0]); }

std::vector<Selection> Selector::SelectTogether(std::span<const Cue> cues) const {
  std::vector<Lookup> storage(cues.size());
  for (size_t i = 0; i < cues.size(); ++i) {
    storage[i].cue = cues[i];
    storage[i].search.radius =
        cues[i].known.empty() ? whole_cue_radius_ : FirstRadius(CountOnes(cues[i].known));
  }
  shared_pass_.Run(storage, blocks_ * addresses_.BlockBytes(),
                   [this](const Lookups& all) { Scan(all); });

  std::vector<Selection> selections(cues.size());
  for (size_t i = 0; i < cues.size(); ++i) {
    Search& search = storage[i].search;
    if (search.hits.size() < config_.nearest) {
      search = {.radius = static_cast<int>(config_.address_bits)};
      Scan({&storage[i]});
    }
    if (config_.nearest > 0) KeepNearest(config_.nearest, search.hits);
    selections[i].resize(search.hits.size());
    std::ranges::transform(search.hits, selections[i].begin(), &Hit::location);
  }
  return selections;
}

void Selector::Scan(const Lookups& lookups) const {
  const size_t min_shard_work =
      pool_.HasSpareThreads() ? kMinShardWorkWhenIdle : kMinShardWorkWhenBusy;
  const size_t block_work = FavoursBatches() ? kStoredBlockWork : 1;
  const size_t work = lookups.size() * blocks_ * block_work * BlocksFor(config_.address_bits);
  const size_t most = pool_.threads() == 1 ? 1 : std::min(blocks_, 4 * pool_.threads());
  const size_t shards = std::clamp<size_t>(work / min_shard_work, 1, most);

  const bool as_batch = FavoursBatches() && lookups.size() >= BatchScan::kMinCues;
  std::vector<Cue> cues;
  std::vector<std::unique_ptr<Probe>> probes;
  std::vector<std::vector<Search>> searches(shards);
  for (const Lookup* lookup : lookups) {
    as_batch ? cues.push_back(lookup->cue) : probes.push_back(addresses_.MakeProbe(lookup->cue));
    for (std::vector<Search>& of_shard : searches) of_shard.push_back(lookup->search);
  }
  pool_.ParallelFor(shards, [&](size_t shard) {
    const size_t first = blocks_ * shard / shards;
    const size_t last = blocks_ * (shard + 1) / shards;
    as_batch ? ScanAsBatch(cues, first, last, searches[shard])
             : ScanByProbes(probes, first, last, searches[shard]);
  });
  for (size_t i = 0; i < lookups.size(); ++i) {
    std::vector<Hit>& all = lookups[i]->search.hits;
    all = std::move(searches[0][i].hits);
    for (size_t shard = 1; shard < shards; ++shard) {
      all.insert(all.end(), searches[shard][i].hits.begin(), searches[shard][i].hits.end());
    }
  }
}

void Selector::ScanByProbes(std::span<const std::unique_ptr<Probe>> probes, size_t first,
                            size_t last, std::span<Search> searches) const {
  const size_t longest = FavoursBatches() ? kStepBlocks : 16 * kStepBlocks;
  // Among addresses that follow the data, every location is a hit until the radius has tightened.
  const bool starts_wide = config_.nearest > 0 && !config_.HasUniformAddresses();
  size_t step = starts_wide ? 1 : longest;
  for (; first < last; first += step, step = std::min(2 * step, longest)) {
    for (size_t i = 0; i < searches.size(); ++i) {
      probes[i]->Scan(first, std::min(last, first + step), searches[i]);
      std::vector<Hit>& hits = searches[i].hits;
      while (!hits.empty() && hits.back().location >= locations_) hits.pop_back();
      Tighten(searches[i]);
    }
  }
}

void Selector::ScanAsBatch(std::span<const Cue> cues, size_t first, size_t last,
                           std::span<Search> searches) const {
  const std::unique_ptr<BatchScan> scan =
      BatchScan::Create(config_.address_bits, cues, config_.nearest);
  const SlicedTable table = *addresses_.table();
  const size_t end = std::min<size_t>(last * kBlockLocations, locations_);
  for (size_t at = first * kBlockLocations; at < end; at += kLineLocations) {
    scan->ScanSlices({table.lines + at / kLineLocations, table.slice_step}, at,
                     std::min(kLineLocations, end - at), searches);
    for (Search& search : searches) Tighten(search);
  }
}

// Later locations lose ties, so they must be strictly nearer than the farthest kept.
void Selector::Tighten(Search& search) const {
  if (config_.nearest > 0 && search.hits.size() >= 2 * size_t{config_.nearest}) {
    search.radius = KeepNearest(config_.nearest, search.hits) - 1;
  }
}

}  // namespace sdm
