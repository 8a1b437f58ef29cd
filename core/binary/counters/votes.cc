#include "core/binary/counters/votes.h"

#include <algorithm>
#include <cmath>

namespace sdm {
namespace {

// Adds each counter times min(1, cap / writes). Returns what that gives a bit that was always 1.
double AddCappedCounters(std::span<const StoredRow> voters, double cap, std::span<double> sums) {
  double unanimous = 0;
  for (const auto& [most_writes, alike] : ByWrites(voters, cap)) {
    const double weight = most_writes <= cap ? 1 : cap / most_writes;
    AddCounters(alike, weight, sums);
    uint64_t writes = 0;
    for (const StoredRow* voter : alike) writes += voter->writes;
    unanimous += static_cast<double>(writes) * weight;
  }
  return unanimous;
}

void AddRogersVotes(std::span<const StoredRow> voters, const WriteTotals& totals,
                    std::span<double> sums) {
  // Against a prior of one half, every voter gives a constant bit its full weight.
  std::vector<double> priors(sums.size(), 0.5);
  for (size_t bit = 0; bit < totals.ones.size(); ++bit) {
    if (totals.ones[bit] != 0 && totals.ones[bit] != totals.rows) priors[bit] = totals.Prior(bit);
  }
  AddRogersWeights(voters, priors, sums);
}

void AddLogOddsVotes(std::span<const StoredRow> voters, std::span<double> sums) {
  AddLogOdds(voters, sums);
  // A density lies within 2^-15 of neither 0 nor 1, so this many odds multiply without overflow.
  constexpr size_t kOddsPerLogarithm = 32;
  double expected = 0;
  for (size_t first = 0; first < voters.size(); first += kOddsPerLogarithm) {
    double odds = 1;
    for (size_t i = first; i < std::min(first + kOddsPerLogarithm, voters.size()); ++i) {
      const double density = Density(voters[i]);
      odds *= density / (1 - density);
    }
    expected += std::log(odds);
  }
  for (double& sum : sums) sum -= expected;
}

void AddVotes(VoteRule rule, std::span<const StoredRow> voters, const WriteTotals& totals,
              std::span<double> sums) {
  switch (rule.rule) {
    case ReadRule::kSum:
    case ReadRule::kCentred:
      AddCappedCounters(voters, rule.cap, sums);
      return;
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

Voters::Voters(const CounterStore& store, std::span<const uint32_t> selected)
    : bits_(store.data_bits()),
      voters_(store.WrittenRows(selected)),
      unwritten_(selected.size() - voters_.size()) {}

std::vector<double> Voters::Sums(VoteRule rule, const WriteTotals& totals, ThreadPool& pool) const {
  // Where the voters are cut changes the rounding, so it depends on their number alone.
  // Rogers' rule has much to do for each shard, however few its voters.
  const size_t shard_counters = rule.rule == ReadRule::kRogers ? 2 << 20 : 512 << 10;
  constexpr size_t kMaxShards = 8;
  const size_t length = PaddedLength(bits_);
  const size_t shards = std::clamp<size_t>(voters_.size() * length / shard_counters, 1, kMaxShards);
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

SelectedLoad Voters::Load(double cap) const {
  SelectedLoad load{.unwritten = static_cast<double>(unwritten_)};
  for (const StoredRow& voter : voters_) {
    const auto writes = static_cast<double>(voter.writes);
    load.weights += writes <= cap ? 1 : cap / writes;
    load.capped_writes += std::min(writes, cap);
  }
  return load;
}

std::vector<double> Voters::Probabilities(const WriteTotals& totals) const {
  std::vector<double> shares(PaddedLength(bits_));
  // Capped at one write, a counter runs from -1 to 1 as its share of ones does from 0 to 1.
  const double unanimous = AddCappedCounters(voters_, 1, shares);
  shares.resize(bits_);
  for (size_t bit = 0; bit < bits_; ++bit) {
    if (voters_.empty()) {
      shares[bit] = totals.rows == 0 ? 0.5 : totals.Prior(bit);
    } else {
      shares[bit] = (unanimous + shares[bit]) / (2 * unanimous);
    }
  }
  return shares;
}

}  // namespace sdm
