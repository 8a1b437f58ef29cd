#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/table/types/limits.h"

// What a table memory is created with.
namespace sdm::table {

inline constexpr uint32_t kMinLocations = 64;
inline constexpr uint32_t kMaxLocations = 16384;
inline constexpr uint32_t kDefaultLocations = 1024;

// With more classes the boxes rehearse nothing, so that a row takes no longer than with this many.
inline constexpr size_t kMostClassesToRehearse = 256;

// A kAuto column has had no value yet.
enum class ColumnType : uint8_t {
  kAuto,
  kNumber,
  kCategory,
  kBoolean,
  kDate,
  kCyclic,
  kIgnored,
  kText
};

inline bool IsCategorical(ColumnType type) {
  return type == ColumnType::kCategory || type == ColumnType::kBoolean;
}

// Whether a batch has names for such a column, and not numbers.
inline bool HasNames(ColumnType type) { return IsCategorical(type) || type == ColumnType::kText; }

enum class LabelType : uint8_t { kAuto, kClasses, kNumber };

enum class RuleKind : uint8_t { kGradient, kRogers };

// Two names with one key are one category or class.
using NameKey = std::string (*)(absl::string_view name);
inline std::string Verbatim(absl::string_view name) { return std::string(name); }

struct ColumnSpec {
  std::string name;
  ColumnType type = ColumnType::kAuto;
  double period = 0;  // Of a kCyclic column: 24 for hours, 360 for degrees.
  NameKey key = Verbatim;
};

struct Config {
  std::string label;
  LabelType label_type = LabelType::kAuto;
  NameKey label_key = Verbatim;
  std::vector<ColumnSpec> columns;  // Without the label.
  RuleKind rule = RuleKind::kGradient;
  uint32_t locations = kDefaultLocations;
  bool evolve = true;
  uint64_t seed = 0;
  // How many rows are predicted before a row's label is known, if the user has said so.
  std::optional<uint32_t> label_delay;
};

absl::Status Validate(const Config& config);
// Whether a column that has a type may take another.
bool MayBecome(ColumnType from, ColumnType to);
// Whether a memory of the schema `before` can go on with `after`.
absl::Status CheckAmendment(const Config& before, const Config& after);

// The most rows to learn in one batch, so that it takes two seconds or less. It never grows with
// `classes`, and in `config` it depends only on the number of locations and columns.
size_t MaxLearnRows(const Config& config, size_t classes);

}  // namespace sdm::table
