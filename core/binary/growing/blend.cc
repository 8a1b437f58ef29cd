#include "core/binary/growing/blend.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/binary/growing/neighbours.h"
#include "core/binary/kernels/row_kernels.h"

namespace sdm {
namespace {

double XLogX(double x) { return x > 0 ? x * std::log(x) : 0; }

const std::array<double, kMaxNeighbours + 1> kRoots = [] {
  std::array<double, kMaxNeighbours + 1> roots{};
  for (size_t i = 0; i < roots.size(); ++i) roots[i] = std::sqrt(i);
  return roots;
}();

}  // namespace

bool AreRelated(double bits, double ones, double other_ones, double distance, double rivals) {
  const double both = (ones + other_ones - distance) / 2;
  const double information = XLogX(both) + XLogX(ones - both) + XLogX(other_ones - both) +
                             XLogX(bits - ones - other_ones + both) - XLogX(ones) -
                             XLogX(bits - ones) - XLogX(other_ones) - XLogX(bits - other_ones) +
                             XLogX(bits);
  return both * bits > ones * other_ones && information > std::log(20 * rivals);
}

Blend::Blend(const GrownLocations& table)
    : table_(table),
      cue_(WordsFor(table.bits())),
      known_(cue_.size()),
      differing_(cue_.size()),
      majority_(cue_.size()),
      zeros_(cue_.size()),
      answer_(cue_.size()) {}

int Blend::Ones(const uint64_t* row) const { return Distance(row, zeros_.data(), known_); }

void Blend::Compute(const Cue& cue, std::span<const Hit> hits) {
  ToWords(cue.bits, cue_);
  KnownWords(cue, table_.bits(), known_);
  known_bits_ = Ones(known_.data());
  const uint64_t* winner = table_.words(hits[0].location);
  voters_ = 1;
  voters_differ_by_noise_ = false;
  std::copy_n(winner, answer_.size(), answer_.begin());
  distance_ = hits[0].distance;
  neighbours_ = {{hits[0].location, distance_, 0}};
  if (distance_ == 0) return;

  const int chance = ChanceRadius(known_bits_);
  for (size_t i = 1; i < std::min(hits.size(), kMaxNeighbours) && hits[i].distance <= chance; ++i) {
    const Neighbour found{hits[i].location, hits[i].distance,
                          Distance(table_.words(hits[i].location), winner, known_)};
    if (found.from_winner > chance) continue;
    neighbours_.insert(
        std::ranges::upper_bound(neighbours_, found.from_winner, {}, &Neighbour::from_winner),
        found);
  }
  if (neighbours_.size() > 1) std::ranges::fill(differing_, std::array<uint64_t, kDigits>{});
  for (size_t count = 2; count <= neighbours_.size(); ++count) {
    CountDifferences(neighbours_[count - 1]);
    if (count % 2 == 1) TryMajority(count);
  }
}

void Blend::CountDifferences(const Neighbour& neighbour) {
  const uint64_t* winner = table_.words(neighbours_[0].location);
  const uint64_t* other = table_.words(neighbour.location);
  for (size_t w = 0; w < differing_.size(); ++w) {
    uint64_t carry = winner[w] ^ other[w];
#pragma GCC unroll 6
    for (uint64_t& digit : differing_[w]) carry &= std::exchange(digit, digit ^ carry);
  }
}

// Without these tests a majority of unrelated rows would fit the cue's noise.
void Blend::TryMajority(size_t count) {
  const uint64_t* winner = table_.words(neighbours_[0].location);
  for (size_t w = 0; w < differing_.size(); ++w) {
    uint64_t outvoted = 0;  // Where over count / 2 differ, compared from the lowest digit up.
#pragma GCC unroll 6
    for (size_t i = 0; i < kDigits; ++i) {
      outvoted =
          ((count / 2 >> i) & 1) != 0 ? outvoted & differing_[w][i] : outvoted | differing_[w][i];
    }
    majority_[w] = winner[w] ^ outvoted;
  }
  const int distance = Distance(majority_.data(), cue_.data(), known_);
  if (distance >= distance_) return;

  // The cue is either one more copy, as far from the others as the winner is, or much cleaner.
  const int from_cue = neighbours_[0].from_cue;
  double farther = 0;
  for (size_t i = 1; i < count; ++i)
    farther += neighbours_[i].from_winner - neighbours_[i].from_cue;
  const bool is_a_copy = farther < 0.75 * std::sqrt(known_bits_) * static_cast<double>(count - 1);
  if (!is_a_copy && 3 * distance > 2 * from_cue) return;

  const Scatter scatter = MeasureScatter(count);
  // By chance, the cue would side with the majority in up to half of the bits where the two differ.
  const bool is_clearly_nearer =
      from_cue - distance > 2.5 * std::sqrt(Distance(majority_.data(), winner, known_));
  if (!scatter.is_of_copies || !(is_clearly_nearer || scatter.is_noise)) return;

  voters_ = count;
  voters_differ_by_noise_ = scatter.is_noise;
  answer_ = majority_;
  distance_ = distance;
}

// Sparse rows are all near each other, and nearer still to their majority, which is all but empty.
// So distances alone do not make them copies.
Blend::Scatter Blend::MeasureScatter(size_t count) const {
  // With fewer, their own majority leaves them hardly a difference to share.
  constexpr size_t kTellingCount = 7;
  const double bits = known_bits_;
  const uint64_t* winner = table_.words(neighbours_[0].location);
  const double winner_ones = Ones(winner);
  const double winner_flips = Distance(winner, majority_.data(), known_);
  const double majority_ones = Ones(majority_.data());
  const double cue_flips = Distance(cue_.data(), majority_.data(), known_);
  const auto shared = [](double a, double b, double distance) { return (a + b - distance) / 2; };
  double flips = 0;
  double lost_ones = 0;
  double flips_as_cue = 0;     // Those that the cue has too.
  double flips_as_winner = 0;  // Those of the others that the winner has too.
  for (size_t i = 0; i < count; ++i) {
    const uint64_t* row = table_.words(neighbours_[i].location);
    const double ones = Ones(row);
    const double own_flips = Distance(row, majority_.data(), known_);
    flips += own_flips;
    lost_ones += shared(own_flips, majority_ones, ones);
    flips_as_cue += shared(own_flips, cue_flips, neighbours_[i].from_cue);
    if (i == 0) continue;
    if (!AreRelated(bits, winner_ones, ones, neighbours_[i].from_winner, table_.size())) return {};
    flips_as_winner += shared(own_flips, winner_flips, neighbours_[i].from_winner);
  }
  // A cue that has the winner's own flips comes from the winner, whatever else it has lost.
  const double in_both = shared(winner_flips, cue_flips, neighbours_[0].from_cue);
  if (AreRelated(flips, winner_flips, flips_as_cue, winner_flips + flips_as_cue - 2 * in_both,
                 table_.size())) {
    return {};
  }
  // The rarer of the two values is what the majority says.
  const double rare = std::min(majority_ones, bits - majority_ones);
  const double lost_rare = 2 * majority_ones < bits ? lost_ones : flips - lost_ones;
  const bool is_even = lost_rare <= 2 * flips * rare / bits + 1;
  const bool is_slight = flips < 0.6 * rare * static_cast<double>(count);
  const double by_chance = winner_flips * (flips - winner_flips) / bits;
  return {.is_of_copies = is_even || is_slight,
          .is_noise = count >= kTellingCount && is_even &&
                      flips_as_winner <= 1.3 * by_chance + 3 * std::sqrt(by_chance)};
}

std::vector<uint32_t> Blend::Voters() const {
  std::vector<uint32_t> voters(voters_);
  for (size_t i = 0; i < voters_; ++i) voters[i] = neighbours_[i].location;
  std::ranges::sort(voters);
  return voters;
}

bool Blend::IsFamiliar() const {
  if (distance_ == 0) return true;
  return AreRelated(known_bits_, Ones(cue_.data()), Ones(answer_.data()), distance_,
                    table_.size()) &&
         (voters_differ_by_noise_ || StandsApart() || !SidesWithNeighbours());
}

// To a new row, the winner is just the first of a crowd: its lead is small beside their spread.
bool Blend::StandsApart() const {
  constexpr size_t kCrowd = 8;
  if (neighbours_.size() < kCrowd) return false;
  const auto [second, last] =
      std::ranges::minmax(std::span(neighbours_).subspan(1), {}, &Neighbour::from_cue);
  return second.from_cue - neighbours_[0].from_cue > 1.25 * (last.from_cue - second.from_cue + 1);
}

// Noise flips the bits that the neighbours dispute no more often than any others. A new row of the
// same family differs from the answer mostly there.
bool Blend::SidesWithNeighbours() const {
  if (neighbours_.size() == 1) return false;
  const uint64_t* winner = table_.words(neighbours_[0].location);
  double weights = 0;
  double squared_weights = 0;
  double flipped_weights = 0;
  for (size_t w = 0; w < differing_.size(); ++w) {
    uint64_t disputed = 0;
    for (const uint64_t digit : differing_[w]) disputed |= digit & known_[w];
    for (; disputed != 0; disputed &= disputed - 1) {
      const int bit = std::countr_zero(disputed);
      size_t against = 0;
#pragma GCC unroll 6
      for (size_t i = 0; i < kDigits; ++i) against |= ((differing_[w][i] >> bit) & 1) << i;
      if ((((answer_[w] ^ winner[w]) >> bit) & 1) != 0) against = neighbours_.size() - against;
      weights += kRoots[against];
      squared_weights += static_cast<double>(against);
      flipped_weights += kRoots[against] * static_cast<double>(((answer_[w] ^ cue_[w]) >> bit) & 1);
    }
  }
  const double noise = static_cast<double>(distance_) / known_bits_;
  const double variance =
      noise * (1 - noise) * std::max(0.0, squared_weights - weights * weights / known_bits_);
  return flipped_weights > (noise + 0.01) * weights + 2.5 * std::sqrt(variance);
}

}  // namespace sdm
