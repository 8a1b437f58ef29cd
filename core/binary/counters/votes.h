#pragma once

#include <limits>
#include <span>
#include <vector>

#include "core/base/thread_pool.h"
#include "core/binary/counters/background.h"
#include "core/binary/counters/counter_store.h"
#include "core/binary/counters/write_totals.h"
#include "core/binary/kernels/vote_kernels.h"

namespace sdm {

enum class ReadRule { kSum, kRogers, kLogOdds, kCentred };

// How each location votes.
struct VoteRule {
  ReadRule rule;
  double cap = std::numeric_limits<double>::infinity();  // Centring::cap, for the centred rule.
};

// Rogers' r: how much of a location's activation set is signal, given its share of ones and the
// memory's.
double InformativeShare(double share, double prior);

// The written locations among those that one cue selected. Valid until the store next changes.
class Voters {
 public:
  Voters(const CounterStore& store, std::span<const uint32_t> selected);

  size_t size() const { return voters_.size(); }

  // The sum of the votes for each data bit; zeros if there is no voter. The pool's
  // size and load do not change a bit of it.
  std::vector<double> Sums(VoteRule rule, const WriteTotals& totals, ThreadPool& pool) const;

  SelectedLoad Load(double cap) const;

  // The voters' mean share of ones for each data bit; the memory's own share if there is no voter.
  std::vector<double> Probabilities(const WriteTotals& totals) const;

 private:
  size_t bits_;
  std::vector<StoredRow> voters_;
  size_t unwritten_;
};

}  // namespace sdm
