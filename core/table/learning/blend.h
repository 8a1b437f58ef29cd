#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/table/learning/error_margin.h"
#include "core/table/learning/forecast.h"
#include "core/table/types/config.h"

namespace sdm::table {

// Turns votes into the prediction that is served. How far a voter can be trusted depends on how
// far the row lies from those last learned, so there are two mixers:
//
// - The timely one is fitted to the votes on each row as they were when it was predicted. It serves
//   if the labels' delay is known, and while the table drifts.
// - The steady one is fitted to held-out rows from all over the stream. It serves otherwise, so
//   that no ordering of the rows is taken for a change. Up to an eighth of the rows, and at most
//   1,024, are kept from the weights and trees until they have been tried on them.
//
// Numbers here are less the learner's origin.
class Blend {
 public:
  Blend(bool is_number, RuleKind rule);

  // Sets each class's probability, or the one number.
  void Mix(std::span<const Votes> votes, std::span<double> values) const {
    MixWith((serves_timely() ? timely_ : steady_).mixer, votes, values);
  }
  // Nine in ten of a number's recent errors were at most this.
  double margin() const { return (serves_timely() ? timely_ : steady_).errors.value(); }
  // The same for a row with that spread. None for classes, or until enough errors are known.
  std::optional<double> MarginAt(float spread) const;
  double outlier_error() const { return timely_.errors.outlier_error(); }
  bool knows_delay() const { return is_delay_given_ || rows_until_unkeyed_ > 0; }
  // Whether the latest rows may be sorted or grouped, by their label or by a column.
  bool is_ordered() const;
  bool is_drifting() const { return is_drifting_; }

  void set_delay_given(bool given) { is_delay_given_ = given; }
  // Before the first errors, the labels' own spread stands in for them.
  void StartErrors(std::span<const double> labels);
  // The votes may lack a new class. `recency` runs from 0 if the row's nearest rows are the
  // oldest in the sample, to 1 if they are the newest.
  void Learn(const Forecast& forecast, double label, double recency);
  // The same for votes that were served under a key.
  void LearnKeyed(const Forecast& forecast, double label);
  void LearnHeldOut(const Forecast& forecast, double label);

  void Save(StateWriter& out) const;
  void Load(StateReader& in, size_t outputs);
  // Both mixers go on from one that version 1 saved.
  void Adopt(const Mixer& mixer, const ErrorMargin& errors);

 private:
  struct Side {
    Mixer mixer;
    ErrorMargin errors;
    ErrorMargin scaled_errors{768};  // Each over its row's scale.

    // A part of the usual error keeps it from 0 where the nearest labels happen to agree.
    double Scale(float spread) const { return spread + errors.outlier_error() / 32; }
  };

  bool serves_timely() const { return knows_delay() || is_drifting_; }
  bool LabelsComeInRuns() const;
  bool IsByLabel() const;
  bool IsByColumn() const;
  void MixWith(const Mixer& mixer, std::span<const Votes> votes, std::span<double> values) const;
  // The absolute error, or the square of the probability that the label did not get.
  double Loss(std::span<const double> values, double label) const;
  // Notes the side's error on a row, leaves its prediction in `values_`, and returns the loss.
  double Measure(Side& side, const Forecast& forecast, double label);
  // Measures, and then steps the side's mixer.
  double Fit(Side& side, const Forecast& forecast, double label);
  void WatchForDrift(std::span<const Votes> votes, double label, double timely_loss,
                     double recency);

  bool is_number_;
  Side timely_;
  Side steady_;
  uint64_t held_out_rows_ = 0;
  bool is_delay_given_ = false;  // Not saved, since the schema has it.
  uint64_t rows_until_unkeyed_ = 0;

  // Running means.
  std::vector<double> last_labels_;  // The number, or each class's share.
  double timely_loss_ = 0;
  double steady_loss_ = 0;
  double last_labels_loss_ = 0;
  double baseline_loss_ = 0;  // Of the mean label, or the classes' shares, in all rows.
  double held_out_loss_ = 0;
  double recency_ = 0.75;  // A stream counts as ordered until about 60 rows have shown otherwise.
  bool is_drifting_ = false;

  std::vector<double> values_;  // Scratch.
};

}  // namespace sdm::table
