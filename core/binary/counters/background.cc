#include "core/binary/counters/background.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/binary/kernels/vote_kernels.h"

namespace sdm {
namespace {

// Whole numbers, so that doubles add and subtract their products with counters exactly.
uint64_t ScaleFor(uint64_t writes) { return (uint64_t{1} << 20) / writes; }

// The sample's own noise is small beside a read's if it has several times as many locations.
uint32_t SampleStep(const BinaryConfig& config) {
  const double wanted = std::max(4096.0, 8 * config.ExpectedSelected().value_or(0));
  return std::bit_floor(std::max(1U, static_cast<uint32_t>(config.locations / wanted)));
}

double WrittenLocations(const Background& background) {
  double written = 0;
  for (const auto& [writes, locations] : background.locations_by_writes) written += locations;
  return written;
}

// The writes that so large a share of the written locations do not exceed.
double Quantile(const Background& background, double share) {
  double left = share * WrittenLocations(background);
  for (const auto& [writes, locations] : background.locations_by_writes) {
    left -= locations;
    if (left <= 0) return static_cast<double>(writes);
  }
  return 0;
}

}  // namespace

Background& Background::operator+=(const Background& other) {
  locations += other.locations;
  selected_share = other.selected_share;
  for (const auto& [writes, count] : other.locations_by_writes)
    locations_by_writes[writes] += count;
  scaled_counters.resize(other.scaled_counters.size());
  std::ranges::transform(scaled_counters, other.scaled_counters, scaled_counters.begin(),
                         std::plus());
  return *this;
}

BackgroundSample::BackgroundSample(const BinaryConfig& config, LocationRange range,
                                   const CounterStore& store)
    : store_(store), first_(range.first), step_(SampleStep(config)) {
  const auto sampled_below = [this](uint64_t end) { return (end + step_ - 1) / step_; };
  background_.locations = sampled_below(range.end()) - sampled_below(range.first);
  background_.selected_share = config.ExpectedSelected().value_or(0) / config.locations;
  background_.scaled_counters.resize(store.row_length());
}

void BackgroundSample::AppendSampled(std::span<const uint32_t> locations,
                                     std::vector<uint32_t>& sampled) const {
  for (const uint32_t location : locations) {
    if (((first_ + location) & (step_ - 1)) == 0) sampled.push_back(location);
  }
}

void BackgroundSample::EnterAll() {
  for (uint32_t location = -first_ & (step_ - 1); location < store_.locations();
       location += step_) {
    Enter({&location, 1});
  }
}

void BackgroundSample::Add(std::span<const uint32_t> sampled, int sign) {
  const std::vector<StoredRow> rows = store_.WrittenRows(sampled);
  for (const auto& [_, alike] : ByWrites(rows)) {
    const uint64_t writes = alike[0]->writes;
    uint32_t& count = background_.locations_by_writes[writes];
    count += sign * alike.size();
    if (count == 0) background_.locations_by_writes.erase(writes);
    AddCounters(alike, sign * static_cast<double>(ScaleFor(writes)), background_.scaled_counters);
  }
}

SelectedLoad& SelectedLoad::operator+=(const SelectedLoad& other) {
  unwritten += other.unwritten;
  weights += other.weights;
  capped_writes += other.capped_writes;
  return *this;
}

Centring::Centring(const Background& background, size_t data_bits)
    : cap_(2 * Quantile(background, 0.5) + 1), mean_row_(data_bits), shared_row_(data_bits) {
  const auto sampled = static_cast<double>(background.locations);
  // One item that is written over and over must not pass for a crowd, so the busiest locations
  // count for no more than the rest: twice as many of them as an item has.
  const double busiest =
      2 * background.selected_share * sampled / std::max(1.0, WrittenLocations(background));
  const double crowd_cap = Quantile(background, 1 - std::clamp(busiest, 0.01, 0.5)) + 1;
  double scaled_writes = 0;
  double crowd = 0;
  double squared_crowd = 0;
  for (const auto& [writes, locations] : background.locations_by_writes) {
    scaled_writes += static_cast<double>(writes * ScaleFor(writes)) * locations;
    mean_load_ += std::min(static_cast<double>(writes), cap_) * locations;
    const double members = std::min(static_cast<double>(writes), crowd_cap);
    crowd += members * locations;
    squared_crowd += members * members * locations;
  }
  if (scaled_writes == 0) return;
  mean_load_ /= sampled;
  crowding_ = std::max(0.0, squared_crowd / crowd - 1 - crowd / sampled);

  for (size_t bit = 0; bit < data_bits; ++bit) {
    mean_row_[bit] = background.scaled_counters[bit] / scaled_writes;
  }
  const double all_bits = std::accumulate(mean_row_.begin(), mean_row_.end(), 0.0);
  for (size_t bit = 0; bit < data_bits && data_bits > 1; ++bit) {
    const double own = mean_row_[bit];
    const double others = (all_bits - own) / static_cast<double>(data_bits - 1);
    shared_row_[bit] = std::clamp(others, std::min(own, 0.0), std::max(own, 0.0));
  }
}

// Locations that are busier than the mean hold either many copies of one item, which is the signal,
// or many items that are alike only in being sparse. So beyond the mean load, only what the bits
// share is subtracted.
void Centring::Subtract(const SelectedLoad& load, std::span<double> sums) const {
  // Leaving a little lets a bit that is the same in every row keep its value.
  constexpr double kMostSubtracted = 0.92;
  const double most = kMostSubtracted * load.capped_writes;
  const double even = std::min(most, (load.unwritten + load.weights) * mean_load_);
  const double crowded = std::min(most - even, load.weights * crowding_);
  for (size_t bit = 0; bit < sums.size(); ++bit) {
    sums[bit] -= even * mean_row_[bit] + crowded * shared_row_[bit];
  }
}

}  // namespace sdm
