#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/binary/binary_memory.h"
#include "core/binary/counters/votes.h"

// The first half of a read of a fixed memory: selecting locations and adding up their votes.
namespace sdm {

struct TallyOptions {
  VoteRule rule;
  bool with_probabilities = false;
  bool with_selected = false;
};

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

// The locations that vote, wherever they are held. They must not change between calls.
class VoteSource {
 public:
  // Gets a cue's index and its tally. Calls for different cues may overlap.
  using Take = absl::FunctionRef<void(size_t, Tally)>;

  virtual ~VoteSource() = default;

  // It lasts as long as the source.
  virtual absl::StatusOr<const Background*> GetBackground() const = 0;
  // How many cues to count at a time.
  virtual size_t cues_per_pass() const = 0;
  // The cues and options must have passed the checks of Recall.
  virtual absl::Status Count(std::span<const Cue> cues, const TallyOptions& options,
                             Take take) const = 0;
};

// The locations of a memory, or of one part, in this process.
class LocalVotes final : public VoteSource {
 public:
  explicit LocalVotes(const BinaryMemory& memory) : memory_(memory), busy_(memory.pool()) {}

  absl::StatusOr<const Background*> GetBackground() const override { return &memory_.background(); }
  size_t cues_per_pass() const override;
  absl::Status Count(std::span<const Cue> cues, const TallyOptions& options,
                     Take take) const override;

 private:
  const BinaryMemory& memory_;
  const ThreadPool::Busy busy_;
};

}  // namespace sdm
