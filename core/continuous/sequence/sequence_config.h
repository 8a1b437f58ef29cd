#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/continuous/types/config.h"

namespace sdm {

struct SequenceConfig {
  static constexpr size_t kMaxNameBytes = 256;

  std::vector<std::string> columns;  // Their names.
  size_t history = 0;                // The rows in an address. 0 stands for the default.
  // Resolve sets its widths.
  ContinuousConfig memory;
  // Whether forecasts may look further back than an address does, as the rows call for. Resolve
  // sets it for a linear model with no history.
  bool chooses_history = false;
  // None, or for each column the period after which it wraps around, or 0.
  std::vector<double> periods;

  // Fills in the defaults and checks the limits.
  absl::Status Resolve();
  // The most rows of a cue that count.
  size_t cue_rows() const;
};

}  // namespace sdm
