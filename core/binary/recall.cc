#include "core/binary/recall.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

// Cues are taken this many at a time, which bounds the scratch space and the time to cancel.
constexpr size_t kCuesPerPass = 64;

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

// One cue on its way to an answer.
class Trail {
 public:
  Trail(const Cue& cue, Recollection& result) : cue_(cue), result_(&result) {
    // A partly known cue is no answer that the iteration could come back to.
    if (cue.known.empty()) visited_.emplace_back(cue.bits.begin(), cue.bits.end());
  }

  const Cue& cue() const { return cue_; }
  bool finished() const { return finished_; }

  void Step(const BinaryMemory& memory, const RecallOptions& options, Selection selection) {
    const bool counts = memory.config().writes == WriteMode::kAdd;
    const ReadRule rule = options.rule.value_or(counts ? ReadRule::kLogOdds : ReadRule::kSum);
    const Electorate electorate(memory.counters(), selection);
    std::vector<double> sums = electorate.Sums(rule, memory.totals());

    Recollection& result = *result_;
    ++result.steps;
    result.written_locations = electorate.size();
    result.data.assign(PackedBytes(sums.size()), 0);
    if (electorate.size() > 0) {
      for (size_t bit = 0; bit < sums.size(); ++bit) {
        SetBitIf(sums[bit] >= options.threshold, result.data, bit);
      }
    }
    const std::optional<RecallOutcome> outcome = Judge(options.iterations);
    if (!outcome) {
      cue_ = {.bits = visited_.emplace_back(result.data)};
      return;
    }
    finished_ = true;
    result.outcome = *outcome;
    if (options.with_sums) result.sums = std::move(sums);
    if (options.with_probabilities)
      result.probabilities = electorate.Probabilities(memory.totals());
    if (options.with_selected) result.selected = std::move(selection);
  }

 private:
  std::optional<RecallOutcome> Judge(uint32_t iterations) const {
    if (result_->written_locations == 0) return RecallOutcome::kNoData;
    if (iterations == 0) return RecallOutcome::kRead;
    const auto seen = std::find(visited_.rbegin(), visited_.rend(), result_->data);
    if (seen != visited_.rend()) {
      return seen == visited_.rbegin() ? RecallOutcome::kConverged : RecallOutcome::kCycled;
    }
    if (result_->steps == iterations) return RecallOutcome::kOutOfSteps;
    return std::nullopt;
  }

  Cue cue_;
  Recollection* result_;
  std::vector<std::vector<uint8_t>> visited_;
  bool finished_ = false;
};

}  // namespace

absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled) {
  SDM_RETURN_IF_ERROR(CheckCues(memory, cues, options.mask));
  SDM_RETURN_IF_ERROR(CheckOptions(memory.config(), options));

  std::vector<Recollection> results(cues.size());
  std::vector<Trail> trails;
  const size_t per_pass = std::min<size_t>(kCuesPerPass, memory.max_write_rows());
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
    std::vector<Selection> selections = memory.selector().Select(current);
    // One thread sums each cue's votes, in the locations' order, so sharding cannot change a sum.
    memory.pool().ParallelFor(trails.size(), [&](size_t i) {
      trails[i].Step(memory, options, std::move(selections[i]));
    });
    std::erase_if(trails, [](const Trail& trail) { return trail.finished(); });
  }
  return results;
}

}  // namespace sdm
