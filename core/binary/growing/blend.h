#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/binary/growing/grown_locations.h"
#include "core/binary/kernels/hit.h"

namespace sdm {

// A G-test of two rows of `bits` with so many ones, at `distance` from each other. Among `rivals`
// unrelated rows like the second, a better match turns up less than one time in 20.
bool AreRelated(double bits, double ones, double other_ones, double distance, double rivals);

// Decides from a cue's neighbours which locations answer it, and whether it is familiar. The
// nearest location is the winner. It answers alone, unless it is one of several noisy copies whose
// majority is clearly nearer the cue.
//
// With n known bits, the neighbours are those of the 32 nearest that lie within n/2 - 2.5 √n
// of both the cue and the winner, in order of their distance from that. For k = 3, 5, 7 ..., the
// first k addresses, the winner's among them, have a bitwise majority. Those locations answer
// together if all four tests pass. Of several such k, the majority nearest the cue wins.
//
// 1. They are copies. Each is related to the winner. They differ from the majority evenly, losing
//    its rarer value at most twice as often as their flips would by chance, or else in fewer bits
//    than 0.6 times those of that value.
// 2. The cue is one more copy. The others lie on average under 0.75 √n farther from the winner than
//    from the cue, or the cue is at most two thirds as far from the majority as from the winner.
//    And by the G-test, it has the winner's flips no more than the others'.
// 3. The majority is nearer the cue than the winner is, by over 2.5 times the root of the number of
//    bits in which the two differ. Any lead will do if they differ by noise: they are 7 or more,
//    differ evenly, and share at most 1.3 e + 3 √e of the winner's flips where chance would give e.
// 4. Their data agree. Two of them hold the majority of the data, or the first two are related.
//
// A cue is familiar if it equals the answering address. Otherwise it must be related to that, and
// one of these must hold:
//
// - The answer is a majority of copies that differ by noise.
// - With 7 neighbours or more, the winner's lead over the next is over 1.25 times their whole
//   spread in distance from the cue.
// - The bits that the neighbours dispute, each weighted by the root of how many do, are flipped no
//   more often than all bits, give or take 0.01 and 2.5 standard errors.
//
// Not thread-safe. One object serves any number of cues in turn.
class Blend {
 public:
  explicit Blend(const GrownLocations& table);

  // `hits` is what NeighbourSearch found for `cue`, but nearest first. It is not empty.
  void Compute(const Cue& cue, std::span<const Hit> hits);

  // The locations that answer, in rising order.
  std::vector<uint32_t> Voters() const;
  // Whether the cue is their address with noise, and not a new row that merely resembles it.
  bool IsFamiliar() const;

 private:
  using Words = std::vector<uint64_t>;
  // Enough to count kMaxNeighbours.
  static constexpr size_t kDigits = 6;

  struct Neighbour {
    uint32_t location;
    int from_cue;
    int from_winner;
  };

  // Adds the bits where `neighbour` differs from the winner to `differing_`.
  void CountDifferences(const Neighbour& neighbour);
  // Makes the majority of the first `count` neighbours the answer, if it passes the tests.
  void TryMajority(size_t count);
  int Ones(const uint64_t* row) const;

  // How the first `count` neighbours differ from `majority_`.
  struct Scatter {
    bool is_of_copies;
    bool is_noise;  // Its bits are as if flipped at random.
  };
  Scatter MeasureScatter(size_t count) const;

  bool StandsApart() const;
  bool SidesWithNeighbours() const;

  const GrownLocations& table_;
  Words cue_;
  Words known_;
  int known_bits_ = 0;
  std::vector<Neighbour> neighbours_;  // The winner, and then the others by their distance from it.
  // For each word, the binary digits of how many neighbours differ from the winner in each bit.
  std::vector<std::array<uint64_t, kDigits>> differing_;
  Words majority_;
  const Words zeros_;

  // The first `voters_` neighbours answer. Their majority is `answer_`, at `distance_` from the
  // cue.
  size_t voters_ = 0;
  Words answer_;
  int distance_ = 0;
  bool voters_differ_by_noise_ = false;
};

}  // namespace sdm
