#include "core/table/types/config.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "common/status_macros.h"
#include "common/unit_limit.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

absl::Status CheckName(absl::string_view field, absl::string_view name) {
  if (name.empty()) return Invalid("%s is empty; give a column's name", field);
  if (name.size() <= kMaxTextBytes) return absl::OkStatus();
  return Invalid("%s %s has %d bytes; the limit is %d", field, Quoted(name), name.size(),
                 kMaxTextBytes);
}

absl::Status CheckUnit(absl::string_view column, absl::string_view unit) {
  if (unit.size() <= kMaxUnitBytes) return absl::OkStatus();
  return Invalid("the unit of %s has %d bytes; the limit is %d", Quoted(column), unit.size(),
                 kMaxUnitBytes);
}

absl::Status CheckPeriod(const ColumnSpec& column) {
  if (column.type != ColumnType::kCyclic) {
    if (column.period == 0) return absl::OkStatus();
    return Invalid("column %s has a period but is not cyclic", Quoted(column.name));
  }
  if (column.period > 0 && column.period <= kMaxCellMagnitude) return absl::OkStatus();
  return Invalid("cyclic column %s has the period %g; give a positive one, such as 24 for hours",
                 Quoted(column.name), column.period);
}

}  // namespace

absl::Status Validate(const Config& config) {
  SDM_RETURN_IF_ERROR(CheckName("label", config.label));
  SDM_RETURN_IF_ERROR(CheckUnit(config.label, config.label_unit));
  if (config.columns.size() > kMaxColumns) {
    return Invalid("there are %d columns beside the label; the limit is %d", config.columns.size(),
                   kMaxColumns);
  }
  absl::flat_hash_set<absl::string_view> names;
  names.insert(config.label);  // Braces would keep a view of a temporary copy.
  bool any_used = false;
  for (const ColumnSpec& column : config.columns) {
    SDM_RETURN_IF_ERROR(CheckName("the column name", column.name));
    SDM_RETURN_IF_ERROR(CheckPeriod(column));
    SDM_RETURN_IF_ERROR(CheckUnit(column.name, column.unit));
    if (!names.insert(column.name).second) {
      return Invalid("%s is named twice among the columns and the label", Quoted(column.name));
    }
    any_used |= column.type != ColumnType::kIgnored;
  }
  if (!any_used) return Invalid("there is no column to predict %s from", Quoted(config.label));
  if (config.locations < kMinLocations || config.locations > kMaxLocations) {
    return Invalid("locations is %d; it must be from %d to %d", config.locations, kMinLocations,
                   kMaxLocations);
  }
  if (config.rule == RuleKind::kRogers && config.label_type == LabelType::kNumber) {
    return Invalid("Rogers' rule counts classes and cannot predict a number; use the default rule");
  }
  return absl::OkStatus();
}

size_t MaxLearnRows(const Config& config, size_t classes) {
  // A row steps the weights of its selected locations, for each class. It selects about a fifth of
  // the boxes, and one location for each column. The floors stand for the rest of the work.
  constexpr size_t kLeastLocations = 1200;
  constexpr size_t kLeastClasses = 8;
  constexpr size_t kBatchCost = 1024 * kLeastLocations * kMaxClasses;
  const size_t locations = std::max(config.locations + 5 * config.columns.size(), kLeastLocations);
  return std::min(kBatchCost / (locations * std::max(classes, kLeastClasses)), kMaxBatchRows);
}

std::string LooseName(absl::string_view name) {
  std::string loose = absl::AsciiStrToLower(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '-' || c == '_' || c == '.'; });
  return loose;
}

std::string Quoted(absl::string_view text) {
  constexpr size_t kMaxShown = 60;
  size_t shown = std::min(text.size(), kMaxShown);
  // Never cut inside a UTF-8 character.
  while (shown > 0 && shown < text.size() && (text[shown] & 0xc0) == 0x80) --shown;
  return absl::StrCat("'", absl::Utf8SafeCEscape(text.substr(0, shown)),
                      shown < text.size() ? "...'" : "'");
}

}  // namespace sdm::table
