#include "server/rows/table_schema.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "common/status_macros.h"
#include "server/rows/cells.h"
#include "server/rows/survey.h"

namespace sdm::rows {
namespace {

absl::Status CheckUnit(absl::string_view column, absl::string_view unit) {
  if (unit.size() <= kMaxUnitBytes) return absl::OkStatus();
  return Invalid("the unit of ", QuotedCell(column), " has ", unit.size(), " bytes; the limit is ",
                 kMaxUnitBytes);
}

bool IsNumberName(const std::string& name) {
  double number = 0;
  const bool is_code = name.size() > 1 && name[0] == '0' && absl::ascii_isdigit(name[1]);
  return !is_code && absl::SimpleAtod(name, &number) && std::isfinite(number);
}

// Without a type if the rows may decide.
v1::ColumnSpec LabelSpec(const v1::TableConfig& config, const table::Labels& labels) {
  v1::ColumnSpec spec;
  spec.set_name(config.label());
  spec.set_unit(config.label_unit());
  spec.set_inferred(true);
  const std::vector<std::string>& classes = labels.classes().names();
  if (labels.type() == table::LabelType::kNumber) {
    spec.set_type(v1::COLUMN_TYPE_NUMBER);
  } else if (config.label_type() == v1::LABEL_TYPE_CLASSES ||
             !std::ranges::all_of(classes, IsNumberName)) {
    spec.set_type(v1::COLUMN_TYPE_CATEGORY);
    spec.set_inferred(config.label_inferred() || config.label_type() != v1::LABEL_TYPE_CLASSES);
    ListNamesLikeMissing(labels.classes(), spec);
  }
  return spec;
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
    out.columns.push_back(
        {column.name(), ToCoreType(column.type()), column.period(), key(column.match_case())});
  }
  SDM_RETURN_IF_ERROR(table::Validate(out));
  return out;
}

absl::StatusOr<v1::TableConfig> NewTableConfig(v1::TableConfig wanted, const Columns& first,
                                               v1::RowFormat format) {
  SDM_ASSIGN_OR_RETURN(const Header header, Header::Of(first));
  SDM_RETURN_IF_ERROR(header.Declare(format));
  const std::optional<int> label = header.Find(wanted.label());
  if (label) wanted.set_label(header.name(*label));
  wanted.clear_columns();
  for (int i = 0; i < header.size(); ++i) {
    const v1::ColumnSpec& spec = format.columns(i);
    if (i != label && (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED || !header.IsSavedIndex(i))) {
      *wanted.add_columns() = spec;
    }
  }
  return wanted;
}

ColumnNames NamesOf(const v1::TableConfig& config) {
  ColumnNames names;
  for (const v1::ColumnSpec& spec : config.columns()) names.Add(spec.name());
  names.Add(config.label());
  return names;
}

void ListNamesLikeMissing(const table::Dictionary& names, v1::ColumnSpec& spec) {
  for (const absl::string_view word : kWordsForMissing) {
    if (names.size() > 0 && names.Find(word)) spec.add_categories_like_missing(std::string(word));
  }
}

absl::Status DiffersError(absl::string_view what, const std::string& column) {
  return absl::FailedPreconditionError(
      absl::StrCat(what, QuotedCell(column),
                   " differs from what the memory has; leave it out, or learn under a new name"));
}

absl::Status TableSchema::Complete(int column, v1::ColumnSpec& spec) const {
  const v1::ColumnSpec declared =
      std::exchange(spec, column == label() ? LabelSpec(config, *labels) : config.columns(column));
  if (declared.type() == v1::COLUMN_TYPE_UNSPECIFIED) return absl::OkStatus();
  v1::ColumnType type = declared.type();
  if (column == label()) {
    if (type == v1::COLUMN_TYPE_IGNORED) return Invalid("the label cannot be ignored");
    if (type == v1::COLUMN_TYPE_BOOLEAN) type = v1::COLUMN_TYPE_CATEGORY;
    if (type != v1::COLUMN_TYPE_CATEGORY && type != v1::COLUMN_TYPE_NUMBER) {
      return Invalid("the label's type must be number or category");
    }
    if (spec.type() != v1::COLUMN_TYPE_UNSPECIFIED && spec.type() != type) {
      return DiffersError("the type of ", spec.name());
    }
  } else if (type == v1::COLUMN_TYPE_IGNORED && spec.type() != type) {
    return DiffersError("--ignore ", spec.name());
  } else if (spec.type() == v1::COLUMN_TYPE_IGNORED && spec.type() != type) {
    return DiffersError("the type of ", spec.name());
  }
  spec.set_type(type);
  spec.set_period(declared.period());
  spec.set_inferred(false);
  return absl::OkStatus();
}

absl::Status TableSchema::AmendColumn(int column, const v1::ColumnSpec& spec,
                                      bool may_change_type) {
  v1::ColumnSpec& known = *config.mutable_columns(column);
  if (spec.type() != known.type() || spec.period() != known.period()) {
    const bool may_change = may_change_type && !spec.inferred() &&
                            table::MayBecome(ToCoreType(known.type()), ToCoreType(spec.type()));
    if (known.type() != v1::COLUMN_TYPE_UNSPECIFIED && !may_change)
      return DiffersError("the type of ", spec.name());
    known.set_type(spec.type());
    known.set_period(spec.period());
    known.set_inferred(spec.inferred());
    known.clear_unit();
  }
  if (spec.match_case()) known.set_match_case(true);
  if (!learned[column] && known.unit().empty()) known.set_unit(spec.unit());
  return absl::OkStatus();
}

absl::Status TableSchema::AmendLabel(const v1::ColumnSpec& spec) {
  const v1::ColumnType known = LabelSpec(config, *labels).type();
  const bool is_classes = spec.type() == v1::COLUMN_TYPE_CATEGORY;
  if (known != v1::COLUMN_TYPE_UNSPECIFIED) {
    if (known != spec.type()) return DiffersError("the type of ", spec.name());
  } else if (is_classes || (spec.type() == v1::COLUMN_TYPE_NUMBER && !spec.inferred())) {
    // Numbers that nobody has declared are left to decide row by row.
    config.set_label_type(is_classes ? v1::LABEL_TYPE_CLASSES : v1::LABEL_TYPE_NUMBER);
    config.set_label_inferred(is_classes && spec.inferred());
  }
  if (labels->rows() == 0 && config.label_unit().empty()) config.set_label_unit(spec.unit());
  return absl::OkStatus();
}

void TableSchema::AmendSettings(const v1::RowFormat& format) {
  const Spellings spellings = Spellings::Of(format);
  if (format.match_case()) config.set_match_case(true);
  if (labels->rows() == 0 && spellings.decimal_comma) config.set_decimal_comma(true);
  if (config.date_order() == v1::DATE_ORDER_UNSPECIFIED)
    config.set_date_order(spellings.date_order);
  if (format.has_label_delay()) config.set_label_delay(format.label_delay());
}

}  // namespace sdm::rows
