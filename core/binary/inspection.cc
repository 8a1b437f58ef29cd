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
  counter_bytes = std::max(counter_bytes, other.counter_bytes);
  return *this;
}

Usage MeasureUsage(const CounterStore& counters) {
  Usage usage;
  for (uint32_t location = 0; location < counters.locations(); ++location) {
    const auto writes = static_cast<double>(counters.writes(location));
    usage.used_locations += writes > 0 ? 1 : 0;
    usage.writes += writes;
    usage.squared_writes += writes * writes;
    usage.most_writes = std::max(usage.most_writes, counters.writes(location));
    usage.counter_bytes =
        std::max<size_t>(usage.counter_bytes, counters.row(location).counter_bytes);
  }
  return usage;
}

bool IsMoreInformative(const InformativeLocation& a, const InformativeLocation& b) {
  return std::tie(a.informative_share, a.writes, b.location) >
         std::tie(b.informative_share, b.writes, a.location);
}

absl::StatusOr<std::vector<InformativeLocation>> MostInformativeLocations(
    const BinaryMemory& memory, uint32_t data_bit, size_t count, uint64_t min_writes) {
  const CounterStore& counters = memory.counters();
  if (memory.config().writes == WriteMode::kCorrect) {
    return absl::FailedPreconditionError(
        "correcting writes keep no counts, so this memory's locations have no probabilities");
  }
  if (data_bit >= counters.data_bits()) {
    return absl::InvalidArgumentError(absl::StrFormat("data_bit is %d; this memory's are 0 to %d",
                                                      data_bit, counters.data_bits() - 1));
  }

  std::vector<InformativeLocation> best;  // A heap with the worst on top.
  for (uint32_t location = 0; location < counters.locations(); ++location) {
    const uint64_t writes = counters.writes(location);
    if (writes == 0 || writes < min_writes) continue;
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
