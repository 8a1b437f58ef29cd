#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "core/base/state_io.h"
#include "core/table/learning/kernels.h"

namespace sdm::table {

// The votes on one output. First comes one for each pace of the boxes.
enum Voter : size_t {
  kBaselineVote = kPaces,  // What the mixer falls back on when the columns say nothing.
  kTreesVote,
  kNearestVote,  // A surface through the nearest rows.
  kNearbyVote,   // Their mean.
  kWordsVote,
  kVotes,
};
// These paces follow the latest rows, and can only add noise at a distance.
inline bool IsForgetful(size_t voter) { return voter >= 3 && voter <= 6; }
using Votes = std::array<float, kVotes>;

// Weighs the votes into one prediction. It is a small regression, fitted online to votes
// cast before each row was learned, so it finds the pace that suits the table and also calibrates
// the probabilities.
class Mixer {
 public:
  explicit Mixer(const Votes& first_mix);

  // Keeps the mix, but takes it for no more than a first guess.
  void Restart();
  // The voter has no say until the next restart. Only for a mixer that has learned nothing yet.
  void Silence(size_t voter);

  double MixNumber(const Votes& votes) const;
  void MixClasses(std::span<const Votes> votes, std::span<double> probabilities) const;

  // `error` is the label less the mixed number, and `usual_error` its scale.
  void LearnNumber(const Votes& votes, double error, double usual_error);
  void LearnClass(std::span<const Votes> votes, std::span<const double> probabilities,
                  size_t label);

  void Save(StateWriter& out) const;
  void Load(StateReader& in, uint32_t version);

 private:
  using Vector = std::array<double, kVotes>;

  // One step of a Kalman filter, for a loss whose slope and curvature along `direction` are given.
  void Step(const Vector& direction, double slope, double curvature);
  // Lets the mix change again, as it must when the table does.
  void Loosen(double drift);

  Vector mix_;
  std::array<Vector, kVotes> covariance_ = {};
};

}  // namespace sdm::table
