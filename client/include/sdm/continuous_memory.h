#pragma once

#include <optional>
#include <span>
#include <string>

#include "sdm/connection.h"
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
// go as several calls. If the memory is deleted, calls fail even once its name is used again.
//
// Thread-safe.
class ContinuousMemory {
 public:
  static absl::StatusOr<ContinuousMemory> Create(const Connection& connection,
                                                 const std::string& name,
                                                 const v1::ContinuousConfig& config);
  static absl::StatusOr<ContinuousMemory> Open(const Connection& connection,
                                               const std::string& name);

  // As it was when created or opened.
  const v1::ContinuousMemory& description() const { return description_; }
  // As it is now.
  absl::StatusOr<v1::ContinuousMemory> Stats() const;

  absl::Status Write(RealRows addresses, RealRows data, const TrainingOptions& options = {}) const;
  absl::StatusOr<v1::ReadContinuousResponse> Read(RealRows addresses) const;
  absl::Status Export(LocationConsumer consume) const;

 private:
  ContinuousMemory(Connection connection, v1::ContinuousMemory description)
      : connection_(std::move(connection)), description_(std::move(description)) {}

  Connection connection_;
  v1::ContinuousMemory description_;
};

}  // namespace sdm::client
