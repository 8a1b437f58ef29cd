#pragma once

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/continuous/continuous_memory.h"
#include "sdm/v1/continuous.pb.h"

// Between the core's types and the messages of continuous.proto.
namespace sdm::server {

using Doubles = google::protobuf::RepeatedField<double>;

inline std::span<const double> SpanOf(const Doubles& values) {
  return {values.data(), static_cast<size_t>(values.size())};
}

inline void Assign(std::span<const double> values, Doubles& out) {
  out.Assign(values.begin(), values.end());
}

// The result has no widths yet, and is not resolved.
absl::StatusOr<ContinuousConfig> ToConfig(const v1::ContinuousSettings& settings);

// The `temperature` field of a change.
template <typename Request>
std::optional<TemperatureSchedule> TemperatureOf(const Request& request) {
  if (!request.has_temperature()) return std::nullopt;
  const v1::TemperatureSchedule& given = request.temperature();
  return TemperatureSchedule{given.start(), given.has_end() ? given.end() : given.start(),
                             given.rows()};
}

void Describe(const ContinuousConfig& config, v1::ContinuousSettings& settings);
// The state of a memory that has just been made.
void Describe(const ContinuousConfig& config, v1::ContinuousState& state);
void Describe(const ContinuousMemory& memory, v1::ContinuousState& out);
void Describe(const LocationRows& locations, v1::ContinuousLocations& out);

}  // namespace sdm::server
