#include "core/binary/recall.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/binary/growing/blend.h"
#include "core/binary/kernels/batch_scan.h"

namespace sdm {
namespace {

// The most selected locations that a read holds at once.
constexpr double kMaxSelected = 1 << 21;

absl::Status CheckCues(uint32_t bits, PackedRows cues, PackedRows mask) {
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
  return absl::OkStatus();
}

absl::Status MaskError(size_t row, absl::string_view problem) {
  return absl::InvalidArgumentError(absl::StrFormat("mask, row %d: %s", row, problem));
}

ReadRule RuleFor(const BinaryConfig& config, const RecallOptions& options) {
  const bool sums_only = config.grows() || config.writes == WriteMode::kCorrect;
  return options.rule.value_or(sums_only ? ReadRule::kSum : ReadRule::kCentred);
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
  if (options.matches > kMaxMatches) {
    return absl::InvalidArgumentError(
        absl::StrFormat("matches is %d; the limit is %d", options.matches, kMaxMatches));
  }
  if (options.matches > 0 && !config.grows()) return NeedsGrowingMemoryError("a list of matches");
  if (config.grows() && RuleFor(config, options) != ReadRule::kSum) {
    return NeedsFixedMemoryError("any rule but sum");
  }
  if (config.writes == WriteMode::kCorrect &&
      (options.rule.value_or(ReadRule::kSum) != ReadRule::kSum || options.with_probabilities)) {
    return absl::InvalidArgumentError(
        "correcting writes keep no counts, so this memory reads by the sum rule alone and gives no "
        "probabilities");
  }
  return absl::OkStatus();
}

template <typename Number>
std::vector<uint8_t> BitsAtLeast(const std::vector<Number>& sums, double threshold) {
  std::vector<uint8_t> data(PackedBytes(sums.size()));
  for (size_t bit = 0; bit < sums.size(); ++bit)
    SetBitIf(static_cast<double>(sums[bit]) >= threshold, data, bit);
  return data;
}

// The state of one cue, from its first read to its last.
class Iteration {
 public:
  Iteration(const Cue& cue, uint32_t iterations, Recollection& result)
      : cue_(cue), iterations_(iterations), result_(&result) {
    // A partly known cue is no answer that the iteration could come back to.
    if (iterations > 0 && cue.known.empty())
      visited_.emplace_back(cue.bits.begin(), cue.bits.end());
  }

  const Cue& cue() const { return cue_; }
  bool finished() const { return finished_; }
  Recollection& result() const { return *result_; }

  // Takes the answer to the present cue. Returns whether that was the last read.
  bool Step(size_t voters, std::vector<uint8_t> data) {
    Recollection& result = *result_;
    ++result.iterations;
    result.written_locations = voters;
    result.data = std::move(data);
    if (voters == 0) std::ranges::fill(result.data, 0);
    const std::optional<RecallOutcome> outcome = Outcome();
    if (outcome) {
      result.outcome = *outcome;
    } else {
      cue_ = {.bits = visited_.emplace_back(result.data)};
    }
    return finished_ = outcome.has_value();
  }

 private:
  std::optional<RecallOutcome> Outcome() const {
    if (result_->written_locations == 0) return RecallOutcome::kNoData;
    if (iterations_ == 0) return RecallOutcome::kRead;
    const auto seen = std::find(visited_.rbegin(), visited_.rend(), result_->data);
    if (seen != visited_.rend()) {
      return seen == visited_.rbegin() ? RecallOutcome::kConverged : RecallOutcome::kCycled;
    }
    if (result_->iterations == iterations_) return RecallOutcome::kOutOfIterations;
    return std::nullopt;
  }

  Cue cue_;
  uint32_t iterations_;
  Recollection* result_;
  std::vector<std::vector<uint8_t>> visited_;
  bool finished_ = false;
};

// Has `step` read at the present cue of each iteration, until all have finished.
absl::StatusOr<std::vector<Recollection>> Iterate(
    PackedRows cues, const RecallOptions& options, size_t per_pass, const IsCancelled& cancelled,
    absl::FunctionRef<absl::Status(std::span<const Cue>, std::span<Iteration>)> step) {
  std::vector<Recollection> results(cues.size());
  std::vector<Iteration> active;
  for (size_t next = 0; next < cues.size() || !active.empty();) {
    if (next > 0 && cancelled()) return absl::CancelledError("the read was cancelled");
    for (; next < cues.size() && active.size() < per_pass; ++next) {
      Cue cue{.bits = cues[next]};
      if (!options.mask.empty()) cue.known = options.mask[next % options.mask.size()];
      if (CountOnes(cue.known) == cues.width()) cue.known = {};
      active.emplace_back(cue, options.iterations, results[next]);
    }
    std::vector<Cue> current(active.size());
    std::ranges::transform(active, current.begin(), &Iteration::cue);
    SDM_RETURN_IF_ERROR(step(current, active));
    std::erase_if(active, [](const Iteration& iteration) { return iteration.finished(); });
  }
  return results;
}

// The most cues whose selected locations a read can hold at once.
absl::StatusOr<size_t> AffordableCues(const Selector& selector, size_t cues,
                                      const RecallOptions& options) {
  // A partly known cue can select far more locations than a whole one.
  double most_selected = selector.expected_selected();
  for (size_t row = 0; row < options.mask.size(); ++row) {
    const absl::StatusOr<double> selected = selector.CheckMask(options.mask[row]);
    if (!selected.ok()) return MaskError(row, selected.status().message());
    most_selected = std::max(most_selected, *selected);
  }
  const auto affordable =
      static_cast<size_t>(std::max(1.0, kMaxSelected / std::max(1.0, most_selected)));
  if (!options.with_selected || cues <= affordable) return affordable;
  return absl::InvalidArgumentError(
      absl::StrFormat("each cue may select %.0f locations, too many to list for %d cues; read at "
                      "most %d in one call",
                      most_selected, cues, affordable));
}

void StepGrowing(const GrowingMemory& memory, const RecallOptions& options, std::vector<Hit> hits,
                 Blend& blend, Iteration& iteration) {
  Recollection& result = iteration.result();
  Selection voters;
  if (!hits.empty()) {
    std::ranges::sort(
        hits, {}, [](Hit hit) { return static_cast<uint64_t>(hit.distance) << 32 | hit.location; });
    blend.Compute(iteration.cue(), hits);
    voters = blend.Voters();
    // The majority of different ids would be one that nobody stored.
    if (!memory.HoldLikeData(voters)) voters = {hits[0].location};
  }
  if (!hits.empty() && result.iterations == 0) {
    result.familiar = blend.IsFamiliar();
    hits.resize(std::clamp<size_t>(options.matches, 1, hits.size()));
    result.matches = std::move(hits);
  }
  if (!iteration.Step(voters.size(), options.threshold == 0 ? memory.Data(voters)
                                                            : BitsAtLeast(memory.Counters(voters),
                                                                          options.threshold))) {
    return;
  }
  if (options.with_sums || options.with_probabilities) {
    double writes = 0;
    for (const uint32_t voter : voters)
      writes += static_cast<double>(memory.table().content(voter).writes());
    for (const int64_t counter : memory.Counters(voters)) {
      const auto sum = static_cast<double>(counter);
      if (options.with_sums) result.sums.push_back(sum);
      if (options.with_probabilities)
        result.probabilities.push_back(0.5 + sum / (2 * std::max(1.0, writes)));
    }
  }
  if (options.with_selected) result.selected = std::move(voters);
}

}  // namespace

absl::Status CheckRead(const BinaryConfig& config, PackedRows cues, const RecallOptions& options) {
  SDM_RETURN_IF_ERROR(CheckCues(config.address_bits, cues, options.mask));
  return CheckOptions(config, options);
}

size_t RecallScratchBytes(const BinaryConfig& config, size_t selected, size_t cues,
                          const RecallOptions& options) {
  // As a hit and a location while it is found, and in a reply if that lists it.
  constexpr size_t kSelectedBytes = sizeof(Hit) + sizeof(uint32_t);
  constexpr size_t kMostForAPartialCue = 1 << 16;
  if (!options.mask.empty() && !config.grows())
    selected = std::max(selected, std::min<size_t>(config.locations, kMostForAPartialCue));
  const size_t in_a_pass = std::min(cues, BatchScan::kMaxCues);
  const size_t held = (options.with_selected ? cues : in_a_pass) * selected;
  // A cue's list of slices, and the answers of its earlier iterations.
  const size_t cue_bytes =
      2 * config.address_bits + options.iterations * PackedBytes(config.data_bits);
  return std::min(held, static_cast<size_t>(kMaxSelected)) * kSelectedBytes +
         (config.grows() ? cues : in_a_pass) * cue_bytes;
}

absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled) {
  return Recall(memory, LocalVotes(memory), cues, options, cancelled);
}

absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory,
                                                 const VoteSource& source, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled) {
  SDM_RETURN_IF_ERROR(CheckRead(memory.config(), cues, options));
  SDM_ASSIGN_OR_RETURN(const size_t affordable,
                       AffordableCues(memory.selector(), cues.size(), options));
  TallyOptions wanted{
      {RuleFor(memory.config(), options)}, options.with_probabilities, options.with_selected};
  std::optional<Centring> centring;
  if (wanted.rule.rule == ReadRule::kCentred) {
    SDM_ASSIGN_OR_RETURN(const Background* background, source.GetBackground());
    wanted.rule.cap = centring.emplace(*background, memory.config().data_bits).cap();
  }
  const auto step = [&](std::span<const Cue> current, std::span<Iteration> active) {
    return source.Count(current, wanted, [&](size_t i, Tally tally) {
      if (centring) centring->Subtract(tally.load, tally.sums);
      if (!active[i].Step(tally.voters, BitsAtLeast(tally.sums, options.threshold))) return;
      Recollection& result = active[i].result();
      if (options.with_sums) result.sums = std::move(tally.sums);
      result.probabilities = std::move(tally.probabilities);
      result.selected = std::move(tally.selected);
    });
  };
  const auto per_pass =
      std::min<size_t>({source.cues_per_pass(), affordable, memory.max_write_rows()});
  return Iterate(cues, options, per_pass, cancelled, step);
}

absl::StatusOr<std::vector<Recollection>> Recall(const GrowingMemory& memory, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled) {
  const ThreadPool::Busy busy(memory.pool());
  SDM_RETURN_IF_ERROR(CheckRead(memory.config(), cues, options));
  for (size_t row = 0; row < options.mask.size(); ++row) {
    if (CountOnes(options.mask[row]) == 0)
      return MaskError(row, "it has no one, which marks a known bit");
  }
  constexpr size_t kCuesPerTask = 64;
  const auto step = [&](std::span<const Cue> current, std::span<Iteration> active) {
    std::vector<std::vector<Hit>> neighbours =
        memory.neighbours().Find(current, std::max(1U, options.matches));
    memory.pool().ParallelFor((active.size() + kCuesPerTask - 1) / kCuesPerTask, [&](size_t task) {
      Blend blend(memory.table());
      for (size_t i = task * kCuesPerTask; i < std::min(active.size(), (task + 1) * kCuesPerTask);
           ++i) {
        StepGrowing(memory, options, std::move(neighbours[i]), blend, active[i]);
      }
    });
    return absl::OkStatus();
  };
  // A pass over a huge table has fewer cues, so that it can still be cancelled soon.
  constexpr size_t kPassBytesPerThread = size_t{1} << 37;
  const size_t per_thread =
      std::clamp<size_t>(kPassBytesPerThread / memory.Bytes(), 16, 2 * BatchScan::kMaxCues);
  return Iterate(cues, options, per_thread * memory.pool().threads(), cancelled, step);
}

}  // namespace sdm
