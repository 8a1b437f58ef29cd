#include "core/binary/counters/votes.h"

#include <algorithm>
#include <cmath>

namespace sdm {

double InformativeShare(double share, double prior) {
  if (share == prior) return 0;
  const double r = share > prior ? (share - prior) / (1 - prior) : (prior - share) / prior;
  return std::min(r, kMaxInformativeShare);
}

double RogersWeight(double informative_share) {
  return informative_share / ((1 - informative_share) * (1 - informative_share));
}

Electorate::Electorate(const CounterStore& store, std::span<const uint32_t> selected)
    : bits_(store.data_bits()) {
  constexpr size_t kAhead = 24;
  voters_.reserve(selected.size());
  for (size_t i = 0; i < selected.size(); ++i) {
    if (i + kAhead < selected.size()) store.PrefetchHeader(selected[i + kAhead]);
    const auto writes = static_cast<double>(store.writes(selected[i]));
    if (writes == 0) continue;
    const auto ones = static_cast<double>(store.ones(selected[i]));
    const double density = (ones + writes) / (writes * static_cast<double>(bits_ + 2));
    voters_.push_back({store.row(selected[i]), writes, density});
  }
}

std::vector<double> Electorate::Sums(ReadRule rule, const WriteTotals& totals) const {
  std::vector<double> sums(PaddedLength(bits_));
  if (!voters_.empty()) {
    switch (rule) {
      case ReadRule::kSum:
        AddCounters(voters_, sums);
        break;
      case ReadRule::kRogers:
        AddRogersVotes(totals, sums);
        break;
      case ReadRule::kLogOdds:
        AddLogOddsVotes(sums);
        break;
    }
  }
  sums.resize(bits_);
  return sums;
}

void Electorate::AddRogersVotes(const WriteTotals& totals, std::span<double> sums) const {
  const auto is_constant = [&](size_t bit) {
    return totals.ones[bit] == 0 || totals.ones[bit] == totals.rows;
  };
  std::vector<double> priors(sums.size(), 0.5);
  for (size_t bit = 0; bit < bits_; ++bit) {
    if (!is_constant(bit)) priors[bit] = totals.Prior(bit);
  }
  // Against a prior of one half, every voter gives a constant bit its full weight.
  AddRogersWeights(voters_, priors, sums);
}

void Electorate::AddLogOddsVotes(std::span<double> sums) const {
  AddLogOdds(voters_, sums);
  double expected = 0;
  for (const Voter& voter : voters_) expected += std::log(voter.density / (1 - voter.density));
  for (double& sum : sums) sum -= expected;
}

std::vector<double> Electorate::Probabilities(const WriteTotals& totals) const {
  std::vector<double> shares(PaddedLength(bits_));
  AddShares(voters_, shares);
  shares.resize(bits_);
  for (size_t bit = 0; bit < bits_; ++bit) {
    if (voters_.empty()) {
      shares[bit] = totals.rows == 0 ? 0.5 : totals.Prior(bit);
    } else {
      shares[bit] /= static_cast<double>(voters_.size());
    }
  }
  return shares;
}

}  // namespace sdm
