#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/binary/growing/growing_memory.h"
#include "core/binary/tally.h"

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

// The same with the votes of `source`. Uses only the settings of `memory`, which may be one part.
absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory,
                                                 const VoteSource& source, PackedRows cues,
                                                 const RecallOptions& options,
                                                 const IsCancelled& cancelled);

absl::StatusOr<std::vector<Recollection>> Recall(const GrowingMemory& memory, PackedRows cues,
                                                 const RecallOptions& options = {},
                                                 const IsCancelled& cancelled = NeverCancelled);

// Refuses a read that Recall would, unless the fault is in one of the masks.
absl::Status CheckRead(const BinaryConfig& config, PackedRows cues, const RecallOptions& options);

// About the most RAM that Recall takes beside its results, if a whole cue selects so many
// locations.
size_t RecallScratchBytes(const BinaryConfig& config, size_t selected, size_t cues,
                          const RecallOptions& options);

}  // namespace sdm
