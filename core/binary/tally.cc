#include "core/binary/tally.h"

#include <algorithm>

#include "core/binary/kernels/batch_scan.h"

namespace sdm {
namespace {

Tally TallyOf(const BinaryMemory& memory, Selection selection, const TallyOptions& options) {
  const Voters voters(memory.counters(), selection);
  Tally tally{.voters = static_cast<uint32_t>(voters.size()),
              .sums = voters.Sums(options.rule, memory.totals(), memory.pool())};
  if (options.rule.rule == ReadRule::kCentred) tally.load = voters.Load(options.rule.cap);
  if (options.with_probabilities) tally.probabilities = voters.Probabilities(memory.totals());
  if (options.with_selected) tally.selected = std::move(selection);
  for (uint32_t& location : tally.selected) location += memory.range().first;
  return tally;
}

}  // namespace

void Tally::Add(const Tally& later) {
  std::ranges::transform(sums, later.sums, sums.begin(), std::plus());
  load += later.load;
  selected.insert(selected.end(), later.selected.begin(), later.selected.end());
  if (later.voters == 0) return;
  const double own = voters;
  voters += later.voters;
  for (size_t bit = 0; bit < probabilities.size(); ++bit) {
    probabilities[bit] =
        (probabilities[bit] * own + later.probabilities[bit] * later.voters) / voters;
  }
}

// This bounds the scratch space and the time to cancel.
size_t LocalVotes::cues_per_pass() const {
  return memory_.selector().FavoursBatches() ? BatchScan::kMaxCues : 64;
}

absl::Status LocalVotes::Count(std::span<const Cue> cues, const TallyOptions& options,
                               Take take) const {
  const Selector& selector = memory_.selector();
  std::vector<Selection> selections(cues.size());
  if (selector.FavoursBatches()) selections = selector.Select(cues);
  memory_.pool().ParallelFor(cues.size(), [&](size_t i) {
    // This way one thread scans while another waits for counters.
    if (!selector.FavoursBatches()) selections[i] = selector.Select(cues[i]);
    take(i, TallyOf(memory_, std::move(selections[i]), options));
  });
  return absl::OkStatus();
}

}  // namespace sdm
