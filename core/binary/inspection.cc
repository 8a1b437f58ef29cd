#include "core/binary/inspection.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_format.h"
#include "core/binary/counters/votes.h"

namespace sdm {

Usage& Usage::operator+=(const Usage& other) {
  used_locations += other.used_locations;
  writes += other.writes;
  squared_writes += other.squared_writes;
  most_writes = std::max(most_writes, other.most_writes);
  return *this;
}

uint64_t Usage::DefaultMinWrites() const {
  return static_cast<uint64_t>(writes / std::max(1.0, used_locations) / 2);
}

Usage MeasureUsage(const CounterStore& counters) {
  Usage usage;
  for (uint32_t location = 0; location < counters.locations(); ++location) {
    const auto writes = static_cast<double>(counters.writes(location));
    usage.used_locations += writes > 0 ? 1 : 0;
    usage.writes += writes;
    usage.squared_writes += writes * writes;
    usage.most_writes = std::max(usage.most_writes, counters.writes(location));
  }
  return usage;
}

BinaryStats MeasureStats(const BinaryMemory& memory) {
  return MeasureStats(memory.config(), memory.totals(), MeasureUsage(memory.counters()));
}

BinaryStats MeasureStats(const BinaryConfig& config, const WriteTotals& totals,
                         const Usage& usage) {
  const double locations = config.locations;
  BinaryStats stats{.writes = totals.rows,
                    .unstored_rows = totals.unstored_rows,
                    .unused_share = 1 - usage.used_locations / locations,
                    .busiest_location_writes = usage.most_writes,
                    .estimated_capacity = config.EstimatedCapacity()};
  if (usage.writes > 0) {
    stats.mean_selected = static_cast<double>(totals.selections) / static_cast<double>(totals.rows);
    stats.load_skew = usage.squared_writes / usage.writes - usage.writes / locations;
  }
  return stats;
}

size_t WidestCounterBytes(const BinaryMemory& memory) {
  size_t widest = 1;
  for (uint32_t location = 0; location < memory.counters().locations(); ++location) {
    widest = std::max(widest, memory.counters().row(location).counter_bytes);
  }
  return widest;
}

bool IsMoreInformative(const InformativeLocation& a, const InformativeLocation& b) {
  return std::tie(a.informative_share, a.writes, b.location) >
         std::tie(b.informative_share, b.writes, a.location);
}

absl::StatusOr<std::vector<InformativeLocation>> MostInformativeLocations(
    const BinaryMemory& memory, uint32_t data_bit, size_t count,
    std::optional<uint64_t> min_writes) {
  const CounterStore& counters = memory.counters();
  if (memory.config().writes == WriteMode::kCorrect) {
    return absl::FailedPreconditionError(
        "correcting writes keep no counts, so this memory's locations have no probabilities");
  }
  if (data_bit >= counters.data_bits()) {
    return absl::InvalidArgumentError(absl::StrFormat("data_bit is %d; this memory's are 0 to %d",
                                                      data_bit, counters.data_bits() - 1));
  }
  if (!min_writes) min_writes = MeasureUsage(counters).DefaultMinWrites();

  std::vector<InformativeLocation> best;  // A heap with the worst on top.
  for (uint32_t location = 0; location < counters.locations(); ++location) {
    const uint64_t writes = counters.writes(location);
    if (writes == 0 || writes < *min_writes) continue;
    const auto n = static_cast<double>(writes);
    const double probability =
        (n + static_cast<double>(counters.row(location)[data_bit])) / (2 * n);
    const double r = InformativeShare(probability, memory.totals().Prior(data_bit));
    best.push_back({location, writes, probability, r, RogersWeight(r)});
    std::ranges::push_heap(best, IsMoreInformative);
    if (best.size() > count) {
      std::ranges::pop_heap(best, IsMoreInformative);
      best.pop_back();
    }
  }
  std::ranges::sort_heap(best, IsMoreInformative);
  return best;
}

}  // namespace sdm
