#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "common/table_limits.h"

// What a table memory is created with.
namespace sdm::table {

inline constexpr uint32_t kMinLocations = 64;
inline constexpr uint32_t kMaxLocations = 16384;
inline constexpr uint32_t kDefaultLocations = 1024;

// A kAuto column takes the type of its first value.
enum class ColumnType : uint8_t { kAuto, kNumber, kCategory, kBoolean, kDate, kCyclic, kIgnored };

enum class LabelType : uint8_t { kAuto, kClasses, kNumber };

enum class RuleKind : uint8_t { kGradient, kRogers };

struct ColumnSpec {
  std::string name;
  ColumnType type = ColumnType::kAuto;
  double period = 0;  // Of a kCyclic column: 24 for hours, 360 for degrees.
  std::string unit;   // Only kept, for clients that read files.
};

struct Config {
  std::string label;
  LabelType label_type = LabelType::kAuto;
  std::vector<ColumnSpec> columns;  // Without the label.
  RuleKind rule = RuleKind::kGradient;
  uint32_t locations = kDefaultLocations;
  bool evolve = true;
  bool match_case = false;  // Whether "Rain" and "rain" are two categories or classes.
  uint64_t seed = 0;
  // Only kept, for clients that read files.
  bool decimal_comma = false;
  std::string label_unit;
};

absl::Status Validate(const Config& config);

// The most rows to learn in one batch, so that it takes two seconds or less. It never grows with
// `classes`, and it depends on nothing in `config` that learning changes.
size_t MaxLearnRows(const Config& config, size_t classes);

// Equal for names that differ only in letter case, spaces, hyphens, underscores and dots.
std::string LooseName(absl::string_view name);

// A user's text as it may stand in a message: quoted, escaped and cut short.
std::string Quoted(absl::string_view text);

}  // namespace sdm::table
