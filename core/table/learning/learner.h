#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/table/encoding/encoder.h"
#include "core/table/learning/blend.h"
#include "core/table/learning/forecast.h"
#include "core/table/learning/locations.h"
#include "core/table/learning/recent_errors.h"
#include "core/table/learning/row_sample.h"
#include "core/table/learning/rule.h"
#include "core/table/learning/sample_model.h"
#include "core/table/learning/word_weights.h"
#include "core/table/types/address.h"
#include "core/table/types/score.h"

namespace sdm::table {

// The answer for one row, and what led to it. Reusing it saves allocations.
struct Reading : Forecast {
  Selection selection;
  std::vector<Tally> tallies;
  std::vector<double> address;
  Range range;
  SampleModel::Scratch of_sample;
  WordWeights::Scratch of_words;
};

// What a batch may add to a learner.
struct Growth {
  size_t rows = 0;
  size_t word_bytes = 0;
};

// The memory behind the encoder: it maps rows to classes, or to a number. Boxes, boosted trees, the
// nearest rows and words each vote, and a blend weighs their votes. Every call takes the one
// encoder that made its rows. Const calls may run side by side.
class Learner {
 public:
  // `type` is kClasses or kNumber.
  Learner(const Config& config, LabelType type);

  void SetLabelDelay(std::optional<uint32_t> rows);
  // Predicts the row, scores that, and learns it once the label's delay has passed. `label` is a
  // number, or the index of a class that is known or is the next one.
  Score Learn(const Encoder& encoder, const Row& row, double label);
  // Scores what was served for the row, and learns it.
  Score Learn(const Encoder& encoder, const Row& row, double label, const Forecast& served);

  // Reads a row of a block that locations() has matched. `skipped` is the row's own place, if it is
  // from the sample.
  void Read(const Encoder& encoder, const Block& block, size_t row, absl::string_view words,
            Reading& reading, std::optional<size_t> skipped = {}) const;
  // The steps of Read, for a caller that reads many rows which differ little. Each Read step sets
  // its own votes, and Decide the boxes' votes and the values.
  void Select(const Encoder& encoder, const Block& block, size_t row, Selection& selection) const;
  void Sum(const Selection& selection, std::vector<Tally>& tallies) const {
    tallies.resize(outputs());
    rule_->Sum(selection, tallies);
  }
  void ReadTrees(Address address, Reading& reading) const;
  void ReadNeighbours(Address address, std::optional<size_t> skipped, Reading& reading) const;
  void ReadWords(absl::string_view words, Reading& reading) const;
  void Decide(std::span<const Tally> tallies, Reading& reading) const;

  // How many rows a typical selected box has seen: the harmonic mean, in which the narrow boxes
  // that say most about a row count most.
  double Evidence(const Selection& selection) const;

  bool is_number() const { return is_number_; }
  size_t outputs() const { return is_number_ ? 1 : scoreboard_.class_rows().size(); }
  const Locations& locations() const { return locations_; }
  const RowSample& sample() const { return sample_; }
  const Scoreboard& scoreboard() const { return scoreboard_; }
  bool is_drifting() const { return blend_.is_drifting(); }
  double margin() const { return blend_.margin(); }
  std::optional<double> MarginAt(float spread) const { return blend_.MarginAt(spread); }

  size_t Bytes(const EncoderSize& encoder, size_t classes, Growth growth = {}) const;
  void Save(StateWriter& out) const;
  // Into a new learner.
  void Load(StateReader& in, uint32_t version, const Encoder& encoder, size_t classes);

 private:
  // A row that has been scored, and waits out the label's delay.
  struct Waiting {
    Row row;
    double label = 0;
    Forecast forecast;
  };

  void Resize(const Encoder& encoder);
  Score AddToScore(const Encoder& encoder, const Forecast& forecast, double label);
  // Puts the row first in the block, fills the rest from the sample, and matches the block.
  void FillBlock(const Encoder& encoder, Address address, double label, Random& random);
  double Recency(const Neighbourhood& nearest) const;
  // Learns the row, or holds it out. It is first in the block, and the last that the trees read.
  void AddRow(const Encoder& encoder, const Row& row, double label, Random& random);
  // A random number from 0 to 1 for each row. The lower it is, the longer the row is held out.
  double HoldOutKey(uint64_t arrival) const;
  bool ShouldHoldOut(double label) const;
  // A held-out row, if possible one that is among the lasting ones, or is not.
  size_t DrawHeldRow(bool lasting, Random& random) const;
  void ReleaseHeldRow(const Encoder& encoder, Random& random);
  void SetOrigin();
  // Writes the block's first row, which has `place` in the sample, and rehearses others.
  void Train(const Encoder& encoder, absl::string_view words, std::optional<size_t> place,
             Pass pass, Random& random);
  void TrainWords(absl::string_view words, double label, Random& random);
  void PlaceBoxes(const Encoder& encoder, Random& random);
  void LoadVersion1(StateReader& in, const Encoder& encoder, size_t classes);

  bool is_number_;
  bool evolve_;
  bool counts_only_;  // Rogers' rule is the paper's, without trees or nearest rows.
  uint64_t seed_;
  size_t label_delay_ = 0;
  Locations locations_;
  std::unique_ptr<Rule> rule_;
  RowSample sample_;
  RecentErrors recent_;
  SampleModel sample_model_;
  WordWeights words_;
  Blend blend_;
  Scoreboard scoreboard_;
  std::deque<Waiting> waiting_;
  size_t waiting_word_bytes_ = 0;
  double origin_ = 0;  // The weights sum to a number less this, since they are only floats.
  double centre_ = 0;  // The number's mean less the origin, but little moved by outliers.

  size_t sized_locations_ = 0;

  // Scratch of Learn.
  Block block_;
  std::array<double, kBlockRows> block_labels_ = {};
  std::array<uint64_t, kBlockRows> block_serials_ = {};
  size_t block_rows_ = 0;
  Reading reading_;
  std::vector<float> errors_;
};

}  // namespace sdm::table
