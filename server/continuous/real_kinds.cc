#include "server/continuous/real_kinds.h"

#include "absl/strings/str_cat.h"

namespace sdm::server {

absl::StatusOr<ContinuousConfig> ToConfig(const v1::ContinuousSettings& settings) {
  if (!v1::ContinuousModel_IsValid(settings.model())) {
    return absl::InvalidArgumentError(
        absl::StrCat("model is ", settings.model(), ", which names no model"));
  }
  ContinuousConfig config{.locations = settings.locations(), .seed = settings.seed()};
  if (settings.model() == v1::CONTINUOUS_MODEL_PAPER) {
    config.model = ContinuousModelType::kPaper;
    if (settings.has_gain()) config.gain = settings.gain();
  } else if (settings.has_gain()) {
    return absl::InvalidArgumentError(
        "gain is set, but the linear model has none; leave it out, or use the paper model");
  }
  return config;
}

void Describe(const ContinuousConfig& config, v1::ContinuousSettings& settings) {
  const bool is_paper = config.model == ContinuousModelType::kPaper;
  settings.set_model(is_paper ? v1::CONTINUOUS_MODEL_PAPER : v1::CONTINUOUS_MODEL_LINEAR);
  settings.set_locations(config.locations);
  settings.set_seed(config.seed);
  if (is_paper) settings.set_gain(config.gain);
}

void Describe(const ContinuousMemory& memory, v1::ContinuousState& out) {
  out.set_max_call_rows(memory.max_batch_rows());
  out.set_writes(memory.rows_written());
  out.set_wild_writes(memory.wild_rows());
  out.set_locations_used(memory.locations_used());
  if (memory.temperature()) out.set_temperature(*memory.temperature());
}

}  // namespace sdm::server
