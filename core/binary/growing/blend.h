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
// majority is clearly nearer the cue. docs/binary.md gives the tests.
//
// Not thread-safe. One object serves any number of cues in turn.
class Blend {
 public:
  explicit Blend(const GrownLocations& table);

  // `hits` is what FindNeighbours gave for `cue`, but nearest first. It is not empty.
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
