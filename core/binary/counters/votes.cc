#include "core/binary/counters/votes.h"

#include <algorithm>
#include <cmath>

namespace sdm {
namespace {

void AddRogersVotes(std::span<const Voter> voters, const WriteTotals& totals,
                    std::span<double> sums) {
  // Against a prior of one half, every voter gives a constant bit its full weight.
  std::vector<double> priors(sums.size(), 0.5);
  for (size_t bit = 0; bit < totals.ones.size(); ++bit) {
    if (totals.ones[bit] != 0 && totals.ones[bit] != totals.rows) priors[bit] = totals.Prior(bit);
  }
  AddRogersWeights(voters, priors, sums);
}

void AddLogOddsVotes(std::span<const Voter> voters, std::span<double> sums) {
  AddLogOdds(voters, sums);
  // A density lies within 2^-15 of neither 0 nor 1, so this many odds multiply without overflow.
  constexpr size_t kOddsPerLogarithm = 32;
  double expected = 0;
  for (size_t first = 0; first < voters.size(); first += kOddsPerLogarithm) {
    double odds = 1;
    for (size_t i = first; i < std::min(first + kOddsPerLogarithm, voters.size()); ++i) {
      odds *= voters[i].density / (1 - voters[i].density);
    }
    expected += std::log(odds);
  }
  for (double& sum : sums) sum -= expected;
}

void AddVotes(VoteRule rule, std::span<const Voter> voters, const WriteTotals& totals,
              std::span<double> sums) {
  switch (rule.rule) {
    case ReadRule::kSum:
    case ReadRule::kCentred:
      return AddCounters(voters, rule.cap, sums);
    case ReadRule::kRogers:
      return AddRogersVotes(voters, totals, sums);
    case ReadRule::kLogOdds:
      return AddLogOddsVotes(voters, sums);
  }
}

}  // namespace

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
  unwritten_ = selected.size() - voters_.size();
}

std::vector<double> Electorate::Sums(VoteRule rule, const WriteTotals& totals,
                                     ThreadPool& pool) const {
  // Where the voters are cut changes the rounding, so it depends on their number alone.
  constexpr size_t kShardBytes = 512 << 10;
  constexpr size_t kMaxShards = 8;
  const size_t length = PaddedLength(bits_);
  const size_t shards = std::clamp<size_t>(voters_.size() * length / kShardBytes, 1, kMaxShards);
  std::vector<double> sums(shards * length);
  const auto add_shard = [&](size_t shard) {
    const size_t first = voters_.size() * shard / shards;
    const size_t last = voters_.size() * (shard + 1) / shards;
    if (first == last) return;
    AddVotes(rule, std::span(voters_).subspan(first, last - first), totals,
             std::span(sums).subspan(shard * length, length));
  };
  if (pool.HasSpareThreads()) {
    pool.ParallelFor(shards, add_shard);
  } else {
    for (size_t shard = 0; shard < shards; ++shard) add_shard(shard);
  }
  for (size_t shard = 1; shard < shards; ++shard) {
    for (size_t bit = 0; bit < bits_; ++bit) sums[bit] += sums[shard * length + bit];
  }
  return {sums.begin(), sums.begin() + bits_};
}

SelectedLoad Electorate::Load(double cap) const {
  SelectedLoad load{.unwritten = static_cast<double>(unwritten_)};
  for (const Voter& voter : voters_) {
    load.weights += voter.writes <= cap ? 1 : cap / voter.writes;
    load.capped_writes += std::min(voter.writes, cap);
  }
  return load;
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
