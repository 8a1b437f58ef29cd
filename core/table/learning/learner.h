#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/table/encoding/encoder.h"
#include "core/table/learning/label_history.h"
#include "core/table/learning/locations.h"
#include "core/table/learning/mixer.h"
#include "core/table/learning/recent_errors.h"
#include "core/table/learning/row_sample.h"
#include "core/table/learning/rule.h"
#include "core/table/types/address.h"
#include "core/table/types/score.h"

namespace sdm::table {

// The answer for one address. Reusing it saves allocations.
struct Reading {
  Selection selection;
  std::vector<Votes> votes;
  std::vector<double> values;  // Each class's probability, or the one number.
};

// The memory behind the encoder: it maps addresses to classes, or to a number. Every call takes the
// one encoder that made its addresses. Const calls may run side by side.
class Learner {
 public:
  // `type` is kClasses or kNumber.
  Learner(const Config& config, LabelType type);

  // Predicts the row, scores that, and then learns it. `label` is a number, or the index of a class
  // that is known or is the next one.
  Score Learn(const Encoder& encoder, Address address, double label);

  // Reads a row of a block that locations() has matched.
  void Read(const Encoder& encoder, const Block& block, size_t row, Reading& reading) const;
  // The steps of Read, for a caller that reads many rows which differ little.
  void Select(const Encoder& encoder, const Block& block, size_t row, Selection& selection) const;
  Tally Sum(const Selection& selection, size_t output) const {
    return rule_->Sum(selection, output);
  }
  // Sets the reading's votes and values from each output's tally.
  void Decide(absl::FunctionRef<Tally(size_t)> tally_of, Reading& reading) const;

  // How many rows a typical selected box has seen: the harmonic mean, in which the narrow boxes
  // that say most about a row count most.
  double Evidence(const Selection& selection) const;

  bool is_number() const { return is_number_; }
  size_t outputs() const { return is_number_ ? 1 : scoreboard_.class_rows().size(); }
  const Locations& locations() const { return locations_; }
  const RowSample& sample() const { return sample_; }
  const Scoreboard& scoreboard() const { return scoreboard_; }
  bool rows_are_sorted() const { return order_.sorted(); }
  double margin() const { return margin_.value(); }

  size_t Bytes(const EncoderSize& encoder, size_t classes) const;
  void Save(StateWriter& out) const;
  // Into a new learner.
  void Load(StateReader& in, const Encoder& encoder, size_t classes);

 private:
  void Resize(const Encoder& encoder);
  // Fills the block's rows from `first` on with sampled ones, and matches the block.
  void DrawRows(const Encoder& encoder, size_t first, Random& random);
  void SetOrigin();
  Score ScoreAndMix(double label);
  // Writes the block's first row and rehearses the others.
  void Study(const Encoder& encoder, Random& random);
  void PlaceBoxes(const Encoder& encoder, Random& random);

  bool is_number_;
  bool evolve_;
  uint64_t seed_;
  Locations locations_;
  std::unique_ptr<Rule> rule_;
  Mixer mixer_;
  RowSample sample_;
  RecentErrors recent_;
  Scoreboard scoreboard_;
  LabelOrder order_;
  ErrorMargin margin_;
  double origin_ = 0;  // The weights sum to a number less this, since they are only floats.
  double centre_ = 0;  // The number's mean less the origin, but little moved by outliers.

  size_t sized_locations_ = 0;

  // Scratch of Learn.
  Block block_;
  std::array<double, kBlockRows> block_labels_ = {};
  std::array<uint64_t, kBlockRows> block_serials_ = {};
  Reading reading_;
  std::vector<float> errors_;
};

}  // namespace sdm::table
