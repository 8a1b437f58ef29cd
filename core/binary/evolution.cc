#include "core/binary/evolution.h"

#include "core/base/random.h"

namespace sdm {
namespace {

constexpr uint64_t kWritesPerGeneration = 10;
constexpr uint64_t kProtectedWrites = 30;
constexpr int kTournamentSize = 32;

// The sum over data bits of Rogers' r, in units of 2^-16, smoothed towards the memory's prior.
uint64_t Fitness(uint32_t location, const CounterStore& counters, const WriteTotals& totals) {
  constexpr int64_t kOne = 1 << 16;
  const auto writes = static_cast<int64_t>(counters.writes(location));
  const CounterRow row = counters.row(location);
  uint64_t fitness = 0;
  for (size_t bit = 0; bit < counters.data_bits(); ++bit) {
    const auto prior = static_cast<int64_t>(totals.ones[bit] * kOne / totals.rows);
    const int64_t lift = ((writes + row[bit]) / 2 * kOne - writes * prior) / (writes + 20);
    if (lift != 0) fitness += lift > 0 ? lift * kOne / (kOne - prior) : -lift * kOne / prior;
  }
  return fitness;
}

}  // namespace

size_t Evolution::Bytes(const BinaryConfig& /*config*/) { return sizeof(Evolution); }
void Evolution::Save(StateWriter& /*out*/) const {}
void Evolution::Load(StateReader& /*in*/) {}

std::vector<Evolution::Offspring> Evolution::AfterWrite(const Write& /*write*/,
                                                        const AddressSpace& addresses,
                                                        const CounterStore& counters,
                                                        const WriteTotals& totals) {
  if (totals.rows % kWritesPerGeneration != 0) return {};
  Random random(config_.seed, kEvolutionStream, totals.rows);
  const auto tournament = [&](bool fittest) {
    std::optional<uint32_t> winner;
    uint64_t best = 0;
    for (int i = 0; i < kTournamentSize; ++i) {
      const auto location = static_cast<uint32_t>(random.Below(config_.locations));
      if (counters.writes(location) < kProtectedWrites) continue;
      const uint64_t fitness = Fitness(location, counters, totals);
      if (!winner || (fittest ? fitness > best : fitness < best)) {
        winner = location;
        best = fitness;
      }
    }
    return winner;
  };
  const auto victim = tournament(false);
  const auto mother = tournament(true);
  const auto father = tournament(true);
  if (!victim || !mother || !father) return {};

  std::vector<uint8_t> child(PackedBytes(config_.address_bits));
  std::vector<uint8_t> other(child.size());
  addresses.GetAddress(*mother, child);
  addresses.GetAddress(*father, other);
  for (size_t i = 0; i < child.size(); ++i) child[i] ^= (child[i] ^ other[i]) & random.Next();
  return {{*victim, std::move(child)}};
}

}  // namespace sdm
