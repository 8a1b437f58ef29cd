#pragma once

#include <optional>
#include <span>
#include <string>

#include "sdm/memory_handle.h"
#include "sdm/v1/continuous_service.pb.h"

namespace sdm::client {

// A batch of rows: the first row's values, then the second's, and so on.
using RealRows = std::span<const double>;

using LocationConsumer = absl::FunctionRef<absl::Status(const v1::ContinuousLocations&)>;

struct TrainingOptions {
  uint32_t passes = 1;
  // For the paper model. If `rows` is 0, the schedule takes all the passes.
  std::optional<v1::TemperatureSchedule> temperature;
  // The id of an earlier Load of the same rows, to resume it.
  std::string request_id;
  Progress progress;
};

// One continuous memory on a server. Batches may have any size: large ones are checked first, and
// go as several calls.
//
// Thread-safe.
class ContinuousMemory
    : public MemoryHandle<ContinuousMemory, v1::ContinuousMemory, v1::ContinuousConfig> {
 public:
  absl::Status Write(RealRows addresses, RealRows data, const TrainingOptions& options = {}) const;
  absl::StatusOr<v1::ReadContinuousResponse> Read(RealRows addresses) const;
  absl::Status Export(LocationConsumer consume) const;

 private:
  friend MemoryHandle;
  using MemoryHandle::MemoryHandle;
};

}  // namespace sdm::client
