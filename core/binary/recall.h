#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/binary/binary_memory.h"
#include "core/binary/counters/votes.h"
#include "core/binary/growing/growing_memory.h"

namespace sdm {

inline constexpr uint32_t kMaxIterations = 100;
inline constexpr uint32_t kMaxMatches = 1000;

struct RecallOptions {
  // By default centred. A growing memory, and one with correcting writes, has only the sum.
  std::optional<ReadRule> rule;
  // A bit is one where its sum is at least this.
  double threshold = 0;
  // Ones mark the known bits of the cues: no rows, one for all cues, or one for each.
  PackedRows mask;
  // If not 0, each answer becomes the next cue, for at most this many reads.
  uint32_t iterations = 0;
  // In a growing memory, how many of the nearest locations to list. The winner always is.
  uint32_t matches = 0;

  bool with_sums = false;
  bool with_probabilities = false;
  bool with_selected = false;
};

enum class RecallOutcome {
  kRead,       // One read was asked for.
  kNoData,     // No selected location was ever written. The data is zeros and means nothing.
  kConverged,  // The answer equals its cue.
  kCycled,     // The answer equals an earlier cue.
  kOutOfIterations,
};

// The last read made for one cue.
struct Recollection {
  std::vector<uint8_t> data;  // A packed row.
  RecallOutcome outcome = RecallOutcome::kRead;
  uint32_t iterations = 0;
  uint32_t written_locations = 0;
  std::vector<double> sums;
  std::vector<double> probabilities;
  Selection selected;

  // These two are of a growing memory, and of the first read: that of the cue as it was given.
  std::vector<Hit> matches;  // Nearest first.
  bool familiar = false;
};

// Reads `memory` at each of `cues`. Uses only the memory's const methods.
absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory, PackedRows cues,
                                                 const RecallOptions& options = {},
                                                 const IsCancelled& cancelled = NeverCancelled);

absl::StatusOr<std::vector<Recollection>> Recall(const GrowingMemory& memory, PackedRows cues,
                                                 const RecallOptions& options = {},
                                                 const IsCancelled& cancelled = NeverCancelled);

// Refuses a read that Recall would, unless the fault is in one of the masks.
absl::Status CheckRead(const BinaryConfig& config, PackedRows cues, const RecallOptions& options);

// About the most RAM that Recall takes beside its results, if a whole cue selects so many
// locations.
size_t RecallScratchBytes(const BinaryConfig& config, size_t selected, size_t cues,
                          const RecallOptions& options);

// The rule that such a read takes.
ReadRule RuleFor(const BinaryConfig& config, const RecallOptions& options);

// The votes for one cue, from some of a memory's locations.
struct Tally {
  // Takes in the votes of locations that follow these.
  void Add(const Tally& later);

  uint32_t voters = 0;
  std::vector<double> sums;           // Not centred yet.
  SelectedLoad load;                  // For the centred rule.
  std::vector<double> probabilities;  // If the options ask for them.
  Selection selected;                 // Likewise, and counted over the whole memory.
};

// One part's votes for cues and options that have passed the checks of RecallAcrossParts.
std::vector<Tally> TallyPart(const BinaryMemory& part, std::span<const Cue> cues,
                             const RecallOptions& options, VoteRule rule);

// Gives each cue's tally over all the parts.
using Poll = absl::FunctionRef<absl::StatusOr<std::vector<Tally>>(std::span<const Cue>, VoteRule)>;

// Recall for a split memory, with at most `cues_per_poll` at a time. Uses only the settings of
// `part`, so it may change meanwhile. `background` is that of all the parts, for the centred rule.
absl::StatusOr<std::vector<Recollection>> RecallAcrossParts(
    const BinaryMemory& part, PackedRows cues, const RecallOptions& options,
    const Background& background, size_t cues_per_poll, Poll poll, const IsCancelled& cancelled);

}  // namespace sdm
