#include "core/table/types/config.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "common/quoted.h"
#include "common/status_macros.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

absl::Status CheckName(absl::string_view field, absl::string_view name) {
  if (name.empty()) return Invalid("%s is empty; give a column's name", field);
  if (name.size() <= kMaxTextBytes) return absl::OkStatus();
  return Invalid("%s %s has %d bytes; the limit is %d", field, QuotedCell(name), name.size(),
                 kMaxTextBytes);
}

absl::Status CheckPeriod(const ColumnSpec& column) {
  if (column.type != ColumnType::kCyclic) {
    if (column.period == 0) return absl::OkStatus();
    return Invalid("column %s has a period but is not cyclic", QuotedCell(column.name));
  }
  if (column.period > 0 && column.period <= kMaxCellMagnitude) return absl::OkStatus();
  return Invalid("cyclic column %s has the period %g; give a positive one, such as 24 for hours",
                 QuotedCell(column.name), column.period);
}

}  // namespace

absl::Status Validate(const Config& config) {
  SDM_RETURN_IF_ERROR(CheckName("label", config.label));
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
    if (!names.insert(column.name).second) {
      return Invalid("%s is named twice among the columns and the label", QuotedCell(column.name));
    }
    any_used |= column.type != ColumnType::kIgnored;
  }
  if (!any_used) return Invalid("there is no column to predict %s from", QuotedCell(config.label));
  if (config.locations < kMinLocations || config.locations > kMaxLocations) {
    return Invalid("locations is %d; it must be from %d to %d", config.locations, kMinLocations,
                   kMaxLocations);
  }
  if (config.label_delay > kMaxLabelDelay) {
    return Invalid("the label's delay is %d rows; the limit is %d", *config.label_delay,
                   kMaxLabelDelay);
  }
  if (config.rule == RuleKind::kRogers && config.label_type == LabelType::kNumber) {
    return Invalid("Rogers' rule counts classes and cannot predict a number; use the default rule");
  }
  return absl::OkStatus();
}

bool MayBecome(ColumnType from, ColumnType to) {
  if (from == ColumnType::kCategory) return to == ColumnType::kText;
  // The fields of a cyclic column would lose their period.
  return to == ColumnType::kCategory &&
         (from == ColumnType::kNumber || from == ColumnType::kBoolean || from == ColumnType::kDate);
}

absl::Status CheckAmendment(const Config& before, const Config& after) {
  SDM_RETURN_IF_ERROR(Validate(after));
  const auto may_become = [](const ColumnSpec& from, const ColumnSpec& to) {
    return from.name == to.name &&
           (from.type == ColumnType::kAuto || (from.type == to.type && from.period == to.period) ||
            MayBecome(from.type, to.type));
  };
  if (std::ranges::mismatch(before.columns, after.columns, may_become).in1 ==
          before.columns.end() &&
      (before.label_type == LabelType::kAuto || before.label_type == after.label_type) &&
      std::tie(before.rule, before.locations, before.evolve, before.seed) ==
          std::tie(after.rule, after.locations, after.evolve, after.seed)) {
    return absl::OkStatus();
  }
  return Invalid("the new schema does not follow from the memory's");
}

size_t MaxLearnRows(const Config& config, size_t classes) {
  // A row steps the weights of its selected locations, for each class. It selects about a fifth of
  // the boxes, and one location for each column. The floors stand for the rest of the work.
  constexpr size_t kLeastLocations = 1200;
  constexpr size_t kLeastClasses = 8;
  constexpr size_t kBatchCost = 1024 * kLeastLocations * kMostClassesToRehearse;
  // Locations past the floor count twice, since they miss the cache.
  const size_t stepped = config.locations + 5 * config.columns.size();
  const size_t locations = 2 * std::max(stepped, kLeastLocations) - kLeastLocations;
  return std::min(
      kBatchCost / (locations * std::clamp(classes, kLeastClasses, kMostClassesToRehearse)),
      kMaxBatchRows);
}

}  // namespace sdm::table
