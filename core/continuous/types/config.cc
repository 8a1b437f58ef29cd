#include "core/continuous/types/config.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "common/status_macros.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

constexpr size_t kDefaultPaperLocations = 100;
constexpr size_t kDefaultLinearLocations = 4096;

absl::Status CheckCount(absl::string_view field, size_t value, size_t least, size_t most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("%s is %d; it must be from %d to %d", field, value, least, most));
}

}  // namespace

double TemperatureSchedule::After(uint64_t rows_written) const {
  if (rows_written >= rows || from == to) return to;
  return std::exp(std::lerp(std::log(from), std::log(to), 1.0 * rows_written / rows));
}

absl::Status TemperatureSchedule::Check() const {
  for (const double temperature : {from, to}) {
    if (temperature > 0 && temperature <= kMaxMagnitude) continue;
    return absl::InvalidArgumentError(absl::StrFormat(
        "temperature is %g; it must be above 0 and at most %g", temperature, kMaxMagnitude));
  }
  if (from != to && rows == 0) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "temperature goes from %g to %g in 0 rows; say how many rows it takes", from, to));
  }
  return absl::OkStatus();
}

absl::Status ContinuousConfig::Resolve() {
  if (locations == 0) {
    locations =
        model == ContinuousModelType::kPaper ? kDefaultPaperLocations : kDefaultLinearLocations;
  }
  SDM_RETURN_IF_ERROR(CheckCount("address_width", address_width, 1, kMaxWidth));
  SDM_RETURN_IF_ERROR(CheckCount("data_width", data_width, 1, kMaxWidth));
  const size_t most_locations = std::min(kMaxLocations, kMaxValues / (address_width + data_width));
  SDM_RETURN_IF_ERROR(CheckCount("locations", locations, 2, most_locations));
  if (addresses_are_history) {
    const size_t history = address_width % data_width == 0 ? address_width / data_width : 0;
    SDM_RETURN_IF_ERROR(CheckCount("history", history, 1, kMaxHistory));
  }
  if (!(gain > 0 && gain <= 1)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("gain is %g; it must be above 0 and at most 1", gain));
  }
  return absl::OkStatus();
}

}  // namespace sdm
