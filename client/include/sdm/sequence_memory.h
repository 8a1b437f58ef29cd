#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "sdm/continuous_memory.h"
#include "sdm/load.h"
#include "sdm/memory_handle.h"
#include "sdm/v1/sequence_service.pb.h"

namespace sdm::client {

// A recording that is read in pieces, so that it need not be held.
struct RecordingSource {
  uint64_t rows = 0;
  // The values of `count` rows from `first` on. They stay valid until the next call.
  std::function<absl::StatusOr<RealRows>(uint64_t first, size_t count)> read;
};

struct PredictOptions {
  // If set, the percentage of true values that `lows` and `highs` should enclose.
  double interval = 0;
  // A surveyed recording's. With it the rows come with their times.
  std::string clock;
};

// One sequence memory on a server. NaN stands for a missing value. Recordings may have any length:
// long ones are checked first, and go as several calls.
//
// Thread-safe.
class SequenceMemory : public MemoryHandle<SequenceMemory, v1::SequenceMemory, v1::SequenceConfig> {
 public:
  using PredictionConsumer = absl::FunctionRef<absl::Status(const v1::PredictSequenceResponse&)>;

  // Learns whole recordings, each longer than the history. Returns the rows sent, over all passes.
  absl::StatusOr<uint64_t> Learn(std::span<const RealRows> recordings,
                                 const TrainingOptions& options = {}) const;
  absl::StatusOr<uint64_t> Learn(std::span<const RecordingSource> recordings,
                                 const TrainingOptions& options = {}) const;
  // Adds rows to a live recording, which stays open until a call with `end`.
  absl::Status Feed(const std::string& recording, RealRows rows, Load& load,
                    bool end = false) const;
  absl::Status Feed(const std::string& recording, const RecordingSource& rows, Load& load,
                    bool end = false) const;

  // The rows that follow `cue`. Give it all the rows that there are, so that seasons can go on.
  absl::StatusOr<v1::PredictSequenceResponse> Predict(RealRows cue, uint64_t steps,
                                                      const PredictOptions& options = {}) const;
  // The same, in parts.
  absl::Status Predict(RealRows cue, uint64_t steps, PredictionConsumer consume,
                       const PredictOptions& options = {}) const;

  // The error `steps` rows ahead, over all the recordings.
  absl::StatusOr<v1::ScoreSequenceResponse> Score(std::span<const RealRows> recordings,
                                                  uint32_t steps = 1,
                                                  const Progress& progress = nullptr) const;
  absl::StatusOr<v1::ScoreSequenceResponse> Score(std::span<const RecordingSource> recordings,
                                                  uint32_t steps = 1,
                                                  const Progress& progress = nullptr) const;
  absl::Status Export(LocationConsumer consume) const;

 private:
  friend MemoryHandle;
  using MemoryHandle::MemoryHandle;

  size_t width() const { return description_.config().columns_size(); }
  // Checks the values.
  absl::StatusOr<std::vector<RecordingSource>> SourcesOf(
      std::span<const RealRows> recordings) const;
  // Sends `rows` in as many calls like `request` as they take. The first carries its temperature.
  absl::Status SendPieces(v1::LearnSequenceRequest request, const RecordingSource& rows, Load& load,
                          absl::FunctionRef<void()> after_each) const;
};

}  // namespace sdm::client
