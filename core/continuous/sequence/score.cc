#include "core/continuous/sequence/score.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/continuous/linear/column_scales.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

// Bounds the rows that are carried from one piece to the next.
constexpr size_t kMaxStepValues = 1 << 16;

constexpr double Score::Column::*kSums[] = {
    &Score::Column::count, &Score::Column::squared_deviation, &Score::Column::squared_error,
    &Score::Column::squared_error_of_last_value};

}  // namespace

size_t Score::MaxSteps(const SequenceMemory& memory) {
  return std::min(
      {size_t{1000}, memory.memory().max_batch_rows(), kMaxStepValues / memory.columns().size()});
}

absl::StatusOr<Score> Score::Start(const SequenceMemory& memory, size_t steps) {
  if (steps < 1 || steps > MaxSteps(memory)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "steps is %d; this memory is scored from 1 to %d steps ahead", steps, MaxSteps(memory)));
  }
  return Score(memory, steps);
}

absl::Status Score::Add(const SequenceMemory& memory, std::span<const double> rows,
                        const IsCancelled& cancelled) {
  const size_t width = columns_.size();
  SDM_ASSIGN_OR_RETURN(const size_t count, CountRealRows("rows", rows, width, Missing::kAllowed));
  if (const size_t most = memory.memory().max_batch_rows() / steps_; count > most) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "rows has %d rows; at %d step(s) ahead this memory scores at most %d in one call, so send "
        "them in parts",
        count, steps_, most));
  }
  std::vector<double> all = tail_;
  all.insert(all.end(), rows.begin(), rows.end());
  memory.FillForward(all, tail_.size() / width);
  const size_t first = std::max(tail_.size() / width, memory.history() + steps_ - 1);
  SDM_ASSIGN_OR_RETURN(const std::vector<double> predictions,
                       memory.PredictAlong(all, first + 1 - steps_, steps_, cancelled));

  for (size_t i = 0; i < predictions.size(); ++i) {
    if (i % width == 0) ++rows_;
    const size_t at = first * width + i;
    if (IsMissing(rows[at - tail_.size()])) continue;
    const double truth = all[at];
    const auto squared_error = [&](double guess) {
      return Square(NearestTurn(guess, truth, memory.period(i % width)) - truth);
    };
    Column& column = columns_[i % width];
    const double deviation = truth - column.mean;
    column.mean += deviation / ++column.count;
    column.squared_deviation += deviation * (truth - column.mean);
    column.squared_error += squared_error(predictions[i]);
    column.squared_error_of_last_value += squared_error(all[at - steps_ * width]);
  }
  tail_.assign(all.end() - std::min(all.size(), kept_rows_ * width), all.end());
  return absl::OkStatus();
}

bool Score::Varies(const Column& column) const {
  return column.count > 0 &&
         InverseSpread(column.mean, column.squared_deviation / column.count) != 0;
}

std::optional<double> Score::Normalized(double Column::*error) const {
  double sum = 0;
  size_t varying = 0;
  for (const Column& column : columns_) {
    if (!Varies(column)) continue;
    sum += Bounded(column.*error / column.squared_deviation);
    ++varying;
  }
  return varying > 0 ? std::optional(sum / varying) : std::nullopt;
}

void Score::Save(StateWriter& out) const {
  out.Put<uint64_t>(steps_);
  out.Put<uint64_t>(rows_);
  for (const Column& column : columns_) {
    out.Put<double>(column.mean);
    for (const auto sum : kSums) out.Put<double>(column.*sum);
  }
  out.Put<uint64_t>(tail_.size() / columns_.size());
  out.PutArray<double>(tail_);
}

void Score::Load(StateReader& in) {
  in.Require(in.Get<uint64_t>() == steps_, "it is for another number of steps");
  rows_ = in.Get<uint64_t>();
  in.Require(rows_ < uint64_t{1} << 62, "the count of rows is out of range");
  for (Column& column : columns_) {
    LoadReals(in, {&column.mean, 1}, -2 * kMaxMagnitude, 2 * kMaxMagnitude);
    for (const auto sum : kSums) LoadReals(in, {&(column.*sum), 1}, 0, 1e300);
  }
  tail_.resize(in.GetSize(kept_rows_, 0) * columns_.size());
  LoadReals(in, tail_);
}

}  // namespace sdm
