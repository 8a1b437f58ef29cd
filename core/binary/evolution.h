#pragma once

#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/binary/counters/counter_store.h"
#include "core/binary/counters/write_totals.h"
#include "core/binary/gene_pool.h"
#include "core/binary/types/config.h"

namespace sdm {

// Rogers' genetic rule: now and then, a location that predicts badly gives way to a cross of those
// that just predicted well. It uses integer arithmetic alone, so a replay gives the same addresses.
//
// 1. Each selected location gets a merit. Its fitness is its mean merit.
// 2. A write pulls the location's genes (gene_pool.h) towards its address by that merit, or pushes
//    them away if it is negative.
// 3. Now and then an unfit or unused location is cleared and replaced. The child's genes are the
//    mean of those of the locations that just did well, weighted by merit. Their signs, with some
//    mutation, are its address.
// 4. Where an address bit's genes are weak in all children, they all take the same value. That bit
//    then adds the same to every distance, and no longer disturbs the selection.
class Evolution {
 public:
  struct Write {
    PackedRow address;
    PackedRow data;
    std::span<const uint32_t> selected;
  };
  struct Offspring {
    uint32_t location;
    std::vector<uint8_t> address;
  };

  // `config` must outlive this.
  explicit Evolution(const BinaryConfig& config);
  static size_t Bytes(const BinaryConfig& config);

  // Called once `write` is in the counters and totals. Returns the locations to clear and move.
  std::vector<Offspring> AfterWrite(const Write& write, const CounterStore& counters,
                                    const WriteTotals& totals);

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  // The merits of the selected locations for this write, scaled to the steps that genes take.
  std::vector<int> ScaledMerits(const Write& write, const CounterStore& counters,
                                const WriteTotals& totals);
  void Learn(const Write& write, std::span<const int> merits, const CounterStore& counters,
             const WriteTotals& totals);
  size_t BirthsDue(const Write& write, const WriteTotals& totals);
  // Up to `count` different locations that are unfit, and old enough to judge.
  std::vector<uint32_t> DrawUnfit(size_t count, const Write& write, std::span<const int> merits,
                                  const CounterStore& counters, const WriteTotals& totals,
                                  Random& random) const;

  const BinaryConfig& config_;
  GenePool gene_pool_;
  // The address bits that all children share where their genes say nothing.
  std::vector<uint8_t> consensus_;

  // For each location, since its birth.
  std::vector<int32_t> merit_;
  std::vector<uint64_t> last_active_;  // In the memory's count of selections.

  // The sum and number of recent merits' magnitudes.
  uint64_t magnitude_sum_ = 0;
  uint64_t magnitude_count_ = 0;
  uint64_t selections_since_birth_ = 0;
};

}  // namespace sdm
