#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"

namespace sdm {

enum class ContinuousModelType : uint8_t { kLinear, kPaper };

// A temperature that moves from `from` to `to` by a constant factor a row, and then stays.
struct TemperatureSchedule {
  double from = 0;
  double to = 0;
  uint64_t rows = 0;

  double After(uint64_t rows_written) const;
  absl::Status Check() const;
};

struct ContinuousConfig {
  static constexpr size_t kMaxWidth = 4096;
  static constexpr size_t kMaxHistory = 256;
  static constexpr size_t kMaxLocations = 1 << 20;
  // Of locations × (address_width + data_width). Each row costs a pass over the locations.
  static constexpr size_t kMaxValues = 1 << 27;

  ContinuousModelType model = ContinuousModelType::kLinear;
  size_t address_width = 0;
  size_t data_width = 0;
  size_t locations = 0;  // 0 stands for the model's default.
  // Whether an address is the rows that came before its data, oldest first.
  bool addresses_are_history = false;

  // The paper model alone uses these.
  uint64_t seed = 0;
  double gain = 0.5;

  // Fills in the defaults and checks the limits.
  absl::Status Resolve();
};

}  // namespace sdm
