#pragma once

#include <optional>
#include <span>

#include "absl/status/statusor.h"
#include "core/continuous/continuous_memory.h"
#include "sdm/v1/continuous.pb.h"
#include "server/kinds.h"
#include "server/rpc/kind_routes.h"

// The two kinds whose rows are real numbers, continuous and sequence, and what they share.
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
void Describe(const ContinuousMemory& memory, v1::ContinuousState& out);

template <typename M, typename Request, typename Response>
absl::Status ExportLocations(Call& call, const Request& request, Response& part) {
  constexpr size_t kValuesPerPart = 1 << 17;
  SDM_ASSIGN_OR_RETURN(auto found, Find<M>(call, request));
  v1::ContinuousLocations& out = *part.mutable_locations();
  size_t first = 0;
  const auto fill = [&](const TypedMemory<M>& typed) -> absl::StatusOr<FilledPart> {
    const auto model = typed.Read();
    const auto& memory = model->memory();
    const size_t width = memory.config().address_width + memory.config().data_width + 1;
    const LocationRows locations = memory.Locations(first, kValuesPerPart / width);
    Assign(locations.addresses, *out.mutable_addresses());
    Assign(locations.data, *out.mutable_data());
    Assign(locations.counts, *out.mutable_writes());
    out.set_total(memory.locations_used());
    first += out.writes_size();
    return FilledPart{model.position(), first >= out.total()};
  };
  return SendParts(call, std::move(found), part, fill);
}

}  // namespace sdm::server
