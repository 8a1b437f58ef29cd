#include "server/rows/table_config.h"

#include "common/status_macros.h"
#include "server/rows/cells.h"
#include "server/rows/columns.h"

namespace sdm::rows {
namespace {

absl::Status CheckUnit(absl::string_view column, absl::string_view unit) {
  if (unit.size() <= kMaxUnitBytes) return absl::OkStatus();
  return Invalid("the unit of ", QuotedCell(column), " has ", unit.size(), " bytes; the limit is ",
                 kMaxUnitBytes);
}

}  // namespace

// These enums list the same values in the same order on both sides.
static_assert(static_cast<int>(table::ColumnType::kText) == v1::ColumnType_MAX);
static_assert(static_cast<int>(table::LabelType::kNumber) == v1::LabelType_MAX);

absl::StatusOr<table::Config> ToCoreConfig(const v1::TableConfig& config) {
  if (!v1::LabelType_IsValid(config.label_type())) {
    return Invalid("label_type ", config.label_type(), " is unknown");
  }
  if (!v1::TableRule_IsValid(config.rule())) return Invalid("rule ", config.rule(), " is unknown");
  if (!v1::DateOrder_IsValid(config.date_order())) {
    return Invalid("date_order ", config.date_order(), " is unknown");
  }
  SDM_RETURN_IF_ERROR(CheckUnit(config.label(), config.label_unit()));
  const auto key = [&](bool match_case) {
    return match_case || config.match_case() ? KeyWithCase : KeyWithoutCase;
  };
  table::Config out{
      .label = config.label(),
      .label_type = static_cast<table::LabelType>(config.label_type()),
      .label_key = key(false),
      .rule = config.rule() == v1::TABLE_RULE_ROGERS ? table::RuleKind::kRogers
                                                     : table::RuleKind::kGradient,
      .locations = config.has_locations() ? config.locations() : table::kDefaultLocations,
      .evolve = !config.has_evolve() || config.evolve(),
      .seed = config.seed()};
  if (config.has_label_delay()) out.label_delay = config.label_delay();
  for (const v1::ColumnSpec& column : config.columns()) {
    if (!v1::ColumnType_IsValid(column.type())) {
      return Invalid("type ", column.type(), " of column ", QuotedCell(column.name()),
                     " is unknown");
    }
    SDM_RETURN_IF_ERROR(CheckUnit(column.name(), column.unit()));
    out.columns.push_back({column.name(), static_cast<table::ColumnType>(column.type()),
                           column.period(), key(column.match_case())});
  }
  SDM_RETURN_IF_ERROR(table::Validate(out));
  return out;
}

void ListNamesLikeMissing(const table::Dictionary& names, v1::ColumnSpec& spec) {
  for (const absl::string_view word : kWordsForMissing) {
    if (names.size() > 0 && names.Find(word)) spec.add_categories_like_missing(std::string(word));
  }
}

}  // namespace sdm::rows
