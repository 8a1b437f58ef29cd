#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/continuous/types/config.h"

namespace sdm {

// What a memory only keeps, so that clients read later files as they read the first.
struct FileHabits {
  double time_step = 0;  // 0 if it is not known.
  bool decimal_comma = false;
  std::vector<std::string> units;  // None, or one for each column.

  absl::Status Check(size_t columns) const;
};

struct SequenceConfig {
  static constexpr size_t kMaxNameBytes = 256;

  std::vector<std::string> columns;  // Their names.
  size_t history = 0;                // 0 stands for the default.
  // Resolve sets its widths.
  ContinuousConfig memory;
  FileHabits habits;

  // Fills in the defaults and checks the limits.
  absl::Status Resolve();
};

}  // namespace sdm
