#include "core/binary/recall.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

// Cues are taken this many at a time, which bounds the scratch space and the time to cancel.
constexpr size_t kCuesPerPass = 64;
// More share the cost of gathering a table of stored addresses.
constexpr size_t kCuesPerTablePass = 256;

absl::Status CheckCues(const BinaryMemory& memory, PackedRows cues, PackedRows mask) {
  const uint32_t bits = memory.config().address_bits;
  if (cues.empty() || cues.size() > kMaxBatchRows) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "addresses has %d rows; a read takes from 1 to %d", cues.size(), kMaxBatchRows));
  }
  if (cues.width() != bits || (!mask.empty() && mask.width() != bits)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("addresses and mask must have %d bits a row, as the memory does", bits));
  }
  if (mask.size() > 1 && mask.size() != cues.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "mask has %d rows; give one for all addresses, or %d", mask.size(), cues.size()));
  }
  for (size_t row = 0; row < mask.size(); ++row) {
    if (const absl::Status status = memory.selector().CheckMask(mask[row]); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrFormat("mask, row %d: %s", row, status.message()));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOptions(const BinaryConfig& config, const RecallOptions& options) {
  if (!std::isfinite(options.threshold)) {
    return absl::InvalidArgumentError("threshold must be a finite number");
  }
  if (options.iterations > kMaxIterations) {
    return absl::InvalidArgumentError(
        absl::StrFormat("iterations is %d; the limit is %d", options.iterations, kMaxIterations));
  }
  if (options.iterations > 0 && config.address_bits != config.data_bits) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "iterations feed an answer back as an address, but this memory has %d address bits and %d "
        "data bits",
        config.address_bits, config.data_bits));
  }
  if (config.writes == WriteMode::kCorrect &&
      (options.rule.value_or(ReadRule::kSum) != ReadRule::kSum || options.with_probabilities)) {
    return absl::InvalidArgumentError(
        "correcting writes keep no counts, so this memory reads by the sum rule alone and gives no "
        "probabilities");
  }
  return absl::OkStatus();
}

ReadRule RuleFor(const BinaryConfig& config, const RecallOptions& options) {
  return options.rule.value_or(config.writes == WriteMode::kAdd ? ReadRule::kLogOdds
                                                                : ReadRule::kSum);
}

// One cue on its way to an answer.
class Trail {
 public:
  Trail(const Cue& cue, Recollection& result) : cue_(cue), result_(&result) {
    // A partly known cue is no answer that the iteration could come back to.
    if (cue.known.empty()) visited_.emplace_back(cue.bits.begin(), cue.bits.end());
  }

  const Cue& cue() const { return cue_; }
  bool finished() const { return finished_; }

  // Takes the votes for the present cue. Returns the result if they end the trail, or null.
  Recollection* Step(const RecallOptions& options, size_t voters, std::vector<double> sums) {
    Recollection& result = *result_;
    ++result.iterations;
    result.written_locations = voters;
    result.data.assign(PackedBytes(sums.size()), 0);
    if (voters > 0) {
      for (size_t bit = 0; bit < sums.size(); ++bit) {
        SetBitIf(sums[bit] >= options.threshold, result.data, bit);
      }
    }
    const std::optional<RecallOutcome> outcome = Judge(options.iterations);
    if (!outcome) {
      cue_ = {.bits = visited_.emplace_back(result.data)};
      return nullptr;
    }
    finished_ = true;
    result.outcome = *outcome;
    if (options.with_sums) result.sums = std::move(sums);
    return result_;
  }

 private:
  std::optional<RecallOutcome> Judge(uint32_t iterations) const {
    if (result_->written_locations == 0) return RecallOutcome::kNoData;
    if (iterations == 0) return RecallOutcome::kRead;
    const auto seen = std::find(visited_.rbegin(), visited_.rend(), result_->data);
    if (seen != visited_.rend()) {
      return seen == visited_.rbegin() ? RecallOutcome::kConverged : RecallOutcome::kCycled;
    }
    if (result_->iterations == iterations) return RecallOutcome::kOutOfIterations;
    return std::nullopt;
  }

  Cue cue_;
  Recollection* result_;
  std::vector<std::vector<uint8_t>> visited_;
  bool finished_ = false;
};

// Has `step` take each trail one step from its cue, until all have finished.
absl::StatusOr<std::vector<Recollection>> FollowTrails(
    const BinaryMemory& memory, PackedRows cues, const RecallOptions& options, size_t max_cues,
    const IsCancelled& cancelled,
    absl::FunctionRef<absl::Status(std::span<const Cue>, std::span<Trail>)> step) {
  SDM_RETURN_IF_ERROR(CheckCues(memory, cues, options.mask));
  SDM_RETURN_IF_ERROR(CheckOptions(memory.config(), options));

  std::vector<Recollection> results(cues.size());
  std::vector<Trail> trails;
  const size_t per_pass = std::min<size_t>(max_cues, memory.max_write_rows());
  for (size_t next = 0; next < cues.size() || !trails.empty();) {
    if (next > 0 && cancelled()) return absl::CancelledError("the read was cancelled");
    for (; next < cues.size() && trails.size() < per_pass; ++next) {
      Cue cue{.bits = cues[next]};
      if (!options.mask.empty()) cue.known = options.mask[next % options.mask.size()];
      if (CountOnes(cue.known) == cues.width()) cue.known = {};
      trails.emplace_back(cue, results[next]);
    }
    std::vector<Cue> current(trails.size());
    std::ranges::transform(trails, current.begin(), &Trail::cue);
    SDM_RETURN_IF_ERROR(step(current, trails));
    std::erase_if(trails, [](const Trail& trail) { return trail.finished(); });
  }
  return results;
}

}  // namespace

absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled) {
  const ThreadPool::Busy busy(memory.pool());
  const ReadRule rule = RuleFor(memory.config(), options);
  const auto step = [&](std::span<const Cue> current, std::span<Trail> trails) {
    const Selector& selector = memory.selector();
    std::vector<Selection> selections(current.size());
    if (selector.FavoursBatches()) selections = selector.Select(current);
    memory.pool().ParallelFor(trails.size(), [&](size_t i) {
      // This way one thread scans while another waits for counters.
      if (!selector.FavoursBatches()) selections[i] = selector.Select(current[i]);
      const Electorate electorate(memory.counters(), selections[i]);
      Recollection* result = trails[i].Step(options, electorate.size(),
                                            electorate.Sums(rule, memory.totals(), memory.pool()));
      if (result == nullptr) return;
      if (options.with_probabilities) {
        result->probabilities = electorate.Probabilities(memory.totals());
      }
      if (options.with_selected) result->selected = std::move(selections[i]);
    });
    return absl::OkStatus();
  };
  const size_t per_pass = memory.selector().FavoursBatches() ? kCuesPerTablePass : kCuesPerPass;
  return FollowTrails(memory, cues, options, per_pass, cancelled, step);
}

void Tally::Add(const Tally& later) {
  std::ranges::transform(sums, later.sums, sums.begin(), std::plus());
  selected.insert(selected.end(), later.selected.begin(), later.selected.end());
  if (later.voters == 0) return;
  const double own = voters;
  voters += later.voters;
  for (size_t bit = 0; bit < probabilities.size(); ++bit) {
    probabilities[bit] =
        (probabilities[bit] * own + later.probabilities[bit] * later.voters) / voters;
  }
}

std::vector<Tally> TallyPart(const BinaryMemory& part, std::span<const Cue> cues,
                             const RecallOptions& options) {
  std::vector<Selection> selections = part.selector().Select(cues);
  std::vector<Tally> tallies(cues.size());
  part.pool().ParallelFor(cues.size(), [&](size_t i) {
    const Electorate electorate(part.counters(), selections[i]);
    Tally& tally = tallies[i];
    tally.voters = electorate.size();
    tally.sums = electorate.Sums(RuleFor(part.config(), options), part.totals(), part.pool());
    if (options.with_probabilities) tally.probabilities = electorate.Probabilities(part.totals());
    if (options.with_selected) tally.selected = std::move(selections[i]);
    for (uint32_t& location : tally.selected) location += part.range().first;
  });
  return tallies;
}

absl::StatusOr<std::vector<Recollection>> RecallAcrossParts(const BinaryMemory& part,
                                                            PackedRows cues,
                                                            const RecallOptions& options,
                                                            size_t cues_per_poll, Poll poll,
                                                            const IsCancelled& cancelled) {
  const auto step = [&](std::span<const Cue> current, std::span<Trail> trails) -> absl::Status {
    SDM_ASSIGN_OR_RETURN(std::vector<Tally> tallies, poll(current));
    for (size_t i = 0; i < trails.size(); ++i) {
      Tally& tally = tallies[i];
      Recollection* result = trails[i].Step(options, tally.voters, std::move(tally.sums));
      if (result == nullptr) continue;
      result->probabilities = std::move(tally.probabilities);
      result->selected = std::move(tally.selected);
    }
    return absl::OkStatus();
  };
  return FollowTrails(part, cues, options, std::min(kCuesPerPass, cues_per_poll), cancelled, step);
}

}  // namespace sdm
