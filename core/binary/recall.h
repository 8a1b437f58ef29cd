#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/binary/binary_memory.h"
#include "core/binary/counters/votes.h"

namespace sdm {

inline constexpr uint32_t kMaxIterations = 100;

struct RecallOptions {
  // By default log-odds, or the sum in a memory with correcting writes.
  std::optional<ReadRule> rule;
  // A bit is one where its sum is at least this.
  double threshold = 0;
  // Ones mark the known bits of the cues: no rows, one for all cues, or one for each.
  PackedRows mask;
  // If not 0, each answer becomes the next cue, for at most this many reads.
  uint32_t iterations = 0;

  bool with_sums = false;
  bool with_probabilities = false;
  bool with_selected = false;
};

enum class RecallOutcome {
  kRead,       // One read was asked for.
  kNoData,     // No selected location was ever written. The data is zeros and means nothing.
  kConverged,  // The answer equals its cue.
  kCycled,     // The answer equals an earlier cue.
  kOutOfSteps,
};

// The last read made for one cue.
struct Recollection {
  std::vector<uint8_t> data;  // A packed row.
  RecallOutcome outcome = RecallOutcome::kRead;
  uint32_t steps = 0;
  uint32_t written_locations = 0;
  std::vector<double> sums;
  std::vector<double> probabilities;
  Selection selected;
};

// Reads `memory` at each of `cues`. Uses only the memory's const methods.
absl::StatusOr<std::vector<Recollection>> Recall(const BinaryMemory& memory, PackedRows cues,
                                                 const RecallOptions& options = {},
                                                 const IsCancelled& cancelled = NeverCancelled);

}  // namespace sdm
