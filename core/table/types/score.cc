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
    class_rows_.resize(std::max(class_rows_.size(), label + 1));
  }
  ++class_rows_[label];
  ++rows_;
  uint16_t odds = kNoOdds;
  if (probabilities.size() == 2 && label < 2) {
    constexpr double kBinsPerNat = 20;
    const double log_odds = std::log(std::max(probabilities[1], kMinProbability) /
                                     std::max(probabilities[0], kMinProbability));
    const double bin = std::clamp(kOddsBins / 2.0 + kBinsPerNat * log_odds, 0.0, kOddsBins - 1.0);
    odds = 2 * static_cast<size_t>(bin) + label;
    ++odds_[odds];
  }
  Add(score, odds);
  return score;
}

void Scoreboard::Add(const Score& score, uint16_t odds) {
  total_ += score;
  if (recent_.size() == kRecentRows) recent_.pop_front();
  recent_.push_back({static_cast<float>(score.loss), static_cast<float>(score.baseline_loss),
                     static_cast<uint8_t>(score.correct),
                     static_cast<uint8_t>(score.baseline_correct), odds});
}

Score Scoreboard::Recent() const {
  Score score;
  for (const RecentRow& row : recent_) {
    score += {1, 1.0 * row.correct, 1.0 * row.baseline_correct, row.loss, row.baseline_loss};
  }
  return score;
}

std::optional<double> Scoreboard::Auc(const OddsCounts& counts) const {
  double firsts = 0;
  double seconds = 0;
  double ordered_pairs = 0;
  for (size_t bin = 0; bin < kOddsBins; ++bin) {
    ordered_pairs += counts[2 * bin + 1] * (firsts + counts[2 * bin] / 2.0);
    firsts += counts[2 * bin];
    seconds += counts[2 * bin + 1];
  }
  if (class_rows_.size() != 2 || firsts * seconds == 0) return std::nullopt;
  return ordered_pairs / (firsts * seconds);
}

std::optional<double> Scoreboard::Auc() const { return Auc(odds_); }

std::optional<double> Scoreboard::RecentAuc() const {
  OddsCounts counts = {};
  for (const RecentRow& row : recent_) {
    if (row.odds != kNoOdds) ++counts[row.odds];
  }
  return Auc(counts);
}

Score Scoreboard::AddNumber(double prediction, double label) {
  Score score;
  if (rows_ > 0) {
    score = {
        .rows = 1, .loss = std::abs(label - prediction), .baseline_loss = std::abs(label - mean_)};
    Add(score, kNoOdds);
  }
  mean_ += (label - mean_) / ++rows_;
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
  out.PutArray<uint64_t>(odds_);
  out.Put<uint64_t>(recent_.size());
  for (const RecentRow& row : recent_) {
    out.Put<float>(row.loss);
    out.Put<float>(row.baseline_loss);
    out.Put<uint8_t>(row.correct);
    out.Put<uint8_t>(row.baseline_correct);
    out.Put<uint16_t>(row.odds);
  }
}

void Scoreboard::Load(StateReader& in, uint32_t version, size_t classes) {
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
  if (version == 1) return;
  in.GetArray<uint64_t>(odds_);
  recent_.resize(in.GetSize(kRecentRows, 0));
  for (RecentRow& row : recent_) {
    row = {GetFinite<float>(in), GetFinite<float>(in), in.Get<uint8_t>(), in.Get<uint8_t>(),
           in.Get<uint16_t>()};
    in.Require(row.odds <= kNoOdds, "a row's odds are out of range");
  }
}

}  // namespace sdm::table
