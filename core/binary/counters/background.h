#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/binary/counters/counter_store.h"
#include "core/binary/types/config.h"

// The centred read rule. Each selected location also holds other items, whose sum leans towards the
// memory's mean row. The rule takes that lean out.
//
// The sample is every location, or every 2nd, 4th and so on, such that 4,096 are left and 8 for
// each that a cue selects. With n a location's writes, it gives:
//
//   cap       twice the median n of the written locations, plus 1
//   load      the mean of min(n, cap)
//   crowding  Σn²/Σn - 1 less the mean n, or 0. The busiest 1% of the written locations, or twice
//             as many as one item has, count as having one write more than the rest
//   mean      for each bit, the mean of counter / n over the written locations
//   shared    for each bit, the other bits' average mean, kept between 0 and its own
//
// Each selected location has the weight s = min(1, cap/n), or 1 if it was never written. Then:
//
//   most    = 0.92 Σ s·n
//   even    = min(most, load · Σ s)
//   crowded = min(most - even, crowding · Σ s over the written ones)
//   sum     = Σ s·counter - even · mean - crowded · shared
namespace sdm {

// Sums over a sample of a memory's locations. They are exact, so they depend on the counters alone,
// and those of a split memory's parts add up.
struct Background {
  Background& operator+=(const Background& other);

  uint64_t locations = 0;
  std::map<uint64_t, uint32_t> locations_by_writes;  // Of the written ones.
  // For each data bit, of counters that are scaled so that every location counts alike.
  std::vector<double> scaled_counters;
  double selected_share = 0;  // Of the locations, by one cue. 0 if the settings do not tell.
};

// Keeps a store's Background up to date. Not thread-safe.
class BackgroundSample {
 public:
  // `store` holds the locations in `range`, none of them written yet, and must outlive this.
  BackgroundSample(const BinaryConfig& config, LocationRange range, const CounterStore& store);

  const Background& background() const { return background_; }

  // Those of `locations` that are in the sample.
  void AppendSampled(std::span<const uint32_t> locations, std::vector<uint32_t>& sampled) const;
  // Call Leave before locations change, and Enter after. They must be sampled and different.
  void Leave(std::span<const uint32_t> sampled) { Add(sampled, -1); }
  void Enter(std::span<const uint32_t> sampled) { Add(sampled, 1); }
  // For a store that has been filled in one go.
  void EnterAll();

 private:
  void Add(std::span<const uint32_t> sampled, int sign);

  const CounterStore& store_;
  const uint32_t first_;
  const uint32_t step_;  // A power of two. Its multiples, over the whole memory, are the sample.
  Background background_;
};

// How heavily the locations that one cue selected are written. Those of parts add up.
struct SelectedLoad {
  SelectedLoad& operator+=(const SelectedLoad& other);

  double unwritten = 0;
  double weights = 0;  // The sum of min(1, cap / writes) over the written ones.
  double capped_writes = 0;
};

// The constants of the rule for one state of a memory.
class Centring {
 public:
  Centring(const Background& background, size_t data_bits);

  // A location with more writes than this votes as if it had only so many.
  double cap() const { return cap_; }
  // Takes the other items' expected votes out of sums of capped counters.
  void Subtract(const SelectedLoad& load, std::span<double> sums) const;

 private:
  double cap_ = 1;
  double mean_load_ = 0;  // The capped writes of an average location.
  double crowding_ = 0;   // How many more writes than that a write meets in its locations.
  std::vector<double> mean_row_;
  // The part of that which the other bits share, as they do in sparse data.
  std::vector<double> shared_row_;
};

}  // namespace sdm
