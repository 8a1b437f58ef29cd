#include "core/table/types/score.h"

#include <algorithm>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {

Score& Score::operator+=(const Score& other) {
  rows += other.rows;
  correct += other.correct;
  baseline_correct += other.baseline_correct;
  loss += other.loss;
  baseline_loss += other.baseline_loss;
  return *this;
}

Score Scoreboard::AddClass(std::span<const double> probabilities, size_t label) {
  constexpr double kMinProbability = 1e-15;
  Score score{.rows = 1};
  if (!probabilities.empty()) {
    const auto top = std::ranges::max_element(probabilities);
    const auto commonest = std::ranges::max_element(class_rows_);
    score.correct = static_cast<size_t>(top - probabilities.begin()) == label;
    score.baseline_correct = static_cast<size_t>(commonest - class_rows_.begin()) == label;
    const auto bin = static_cast<size_t>(*top * overconfidence_.size());
    overconfidence_[std::min(bin, overconfidence_.size() - 1)] += *top - score.correct;
  }
  if (label < probabilities.size()) {
    score.loss = -std::log(std::max(probabilities[label], kMinProbability));
    score.baseline_loss = std::log(static_cast<double>(rows_) / class_rows_[label]);
  } else {
    // Nothing can foresee a class. Both pay what Laplace's rule gives an event never seen.
    score.loss = score.baseline_loss = std::log(rows_ + 2.0);
    class_rows_.resize(label + 1);
  }
  ++class_rows_[label];
  ++rows_;
  total_ += score;
  return score;
}

Score Scoreboard::AddNumber(double prediction, double label) {
  Score score;
  if (rows_ > 0) {
    score = {
        .rows = 1, .loss = std::abs(label - prediction), .baseline_loss = std::abs(label - mean_)};
  }
  mean_ += (label - mean_) / ++rows_;
  total_ += score;
  return score;
}

double Scoreboard::CalibrationError() const {
  double gaps = 0;
  for (const double gap : overconfidence_) gaps += std::abs(gap);
  return rows_ > 0 ? gaps / rows_ : 0;
}

void Scoreboard::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  out.Put<uint64_t>(total_.rows);
  for (const double sum :
       {total_.correct, total_.baseline_correct, total_.loss, total_.baseline_loss, mean_}) {
    out.Put<double>(sum);
  }
  out.PutArray<uint64_t>(class_rows_);
  out.PutArray<double>(overconfidence_);
}

void Scoreboard::Load(StateReader& in, size_t classes) {
  rows_ = GetCount(in);
  total_.rows = GetCount(in);
  for (double* sum :
       {&total_.correct, &total_.baseline_correct, &total_.loss, &total_.baseline_loss, &mean_}) {
    *sum = GetFinite<double>(in);
  }
  class_rows_.resize(classes);
  for (uint64_t& rows : class_rows_) {
    rows = GetCount(in);
    in.Require(rows > 0 && rows <= rows_, "a class's count is out of range");
  }
  GetFinite<double>(in, overconfidence_);
}

}  // namespace sdm::table
