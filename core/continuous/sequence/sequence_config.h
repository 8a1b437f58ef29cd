#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/continuous/types/config.h"

namespace sdm {

struct SequenceConfig {
  static constexpr size_t kMaxNameBytes = 256;

  std::vector<std::string> columns;  // Their names.
  size_t history = 0;                // 0 stands for the default.
  // Resolve sets its widths.
  ContinuousConfig memory;

  // Fills in the defaults and checks the limits.
  absl::Status Resolve();
};

}  // namespace sdm
