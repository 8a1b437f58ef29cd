// Version 1 logged a table's cells as they came, and read them by the rules here, which must never
// change.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "common/status_macros.h"
#include "sdm/v1/table_service.pb.h"
#include "server/migration/version_1.h"
#include "server/rows/cells.h"
#include "server/rows/numbers.h"
#include "server/rows/table_schema.h"

namespace sdm::server::version_1 {
namespace {

absl::Status Refusal() { return absl::InvalidArgumentError("its rows do not fit the memory"); }

bool IsOneOf(absl::string_view text, std::initializer_list<absl::string_view> words) {
  return std::ranges::any_of(
      words, [text](absl::string_view word) { return absl::EqualsIgnoreCase(text, word); });
}

std::string TextOf(const v1::TableColumn& column, int row) {
  if (column.texts().empty()) return rows::NumberText(column.numbers(row));
  return std::string(absl::StripAsciiWhitespace(column.texts(row)));
}

bool IsMissing(const v1::TableColumn& column, int row, bool among_names) {
  if (column.texts().empty()) return std::isnan(column.numbers(row));
  const std::string text = TextOf(column, row);
  return text.empty() || (!among_names && IsOneOf(text, {"?", "NA", "N/A", "NaN", "null"}));
}

// NaN if the cell is none.
double NumberOf(const v1::TableColumn& column, int row) {
  if (column.texts().empty()) return column.numbers(row);
  double number = 0;
  return absl::SimpleAtod(column.texts(row), &number) ? number : NAN;
}

double DateOf(std::string text) {
  constexpr size_t kDayLength = sizeof("2024-01-31") - 1;
  if (text.size() < kDayLength || text[4] != '-') return NAN;
  if (text.size() > kDayLength && text[kDayLength] == ' ') text[kDayLength] = 'T';
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M"}) {
    if (absl::Time time; absl::ParseTime(format, text, &time, nullptr)) {
      return absl::ToDoubleSeconds(time - absl::UnixEpoch());
    }
  }
  return NAN;
}

v1::ColumnType TypeOf(const v1::TableColumn& column, int row) {
  if (!std::isnan(NumberOf(column, row))) return v1::COLUMN_TYPE_NUMBER;
  if (IsOneOf(TextOf(column, row), {"true", "false"})) return v1::COLUMN_TYPE_BOOLEAN;
  return std::isnan(DateOf(TextOf(column, row))) ? v1::COLUMN_TYPE_CATEGORY : v1::COLUMN_TYPE_DATE;
}

// A column without a type takes that of its first value. Words such as "NA" before it are missing.
absl::Status ReadColumn(const v1::TableColumn& column, const std::vector<int>& rows,
                        v1::ColumnSpec& spec, stored::TableCells& out) {
  auto first = rows.begin();
  if (spec.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
    first = std::ranges::find_if(rows, [&](int row) { return !IsMissing(column, row, false); });
    if (first == rows.end()) return absl::OkStatus();
    spec.set_type(TypeOf(column, *first));
    spec.set_inferred(spec.type() == v1::COLUMN_TYPE_CATEGORY);
  }
  const v1::ColumnType type = spec.type();
  for (const int row : rows) {
    const bool missing = row < *first || IsMissing(column, row, type == v1::COLUMN_TYPE_CATEGORY);
    if (type == v1::COLUMN_TYPE_CATEGORY || (type == v1::COLUMN_TYPE_BOOLEAN && missing)) {
      out.add_names(missing ? "" : TextOf(column, row));
    } else if (type == v1::COLUMN_TYPE_BOOLEAN) {
      const std::string key = rows::KeyWithCase(TextOf(column, row));
      const bool is_true = IsOneOf(key, {"true", "t", "yes", "y", "1"});
      if (!is_true && !IsOneOf(key, {"false", "f", "no", "n", "0"})) return Refusal();
      out.add_names(is_true ? "true" : "false");
    } else {
      const bool is_date = type == v1::COLUMN_TYPE_DATE && !column.texts().empty();
      out.add_numbers(missing   ? NAN
                      : is_date ? DateOf(TextOf(column, row))
                                : NumberOf(column, row));
      if (!missing && std::isnan(*out.numbers().rbegin())) return Refusal();
    }
  }
  return absl::OkStatus();
}

// Returns the rows that have a label.
absl::StatusOr<std::vector<int>> ReadLabels(const v1::TableColumn& column, table::Labels& labels,
                                            stored::TableCells& out) {
  using table::LabelType;
  std::vector<int> rows;
  for (int row = 0; row < column.numbers_size() + column.texts_size(); ++row) {
    if (IsMissing(column, row, labels.type() == LabelType::kClasses)) continue;
    // Classes were final, whatever came later.
    const bool is_class =
        labels.type() == LabelType::kClasses ||
        (labels.type() == LabelType::kAuto && labels.rows() >= table::Labels::kRowsToSettle);
    out.add_numbers(is_class ? NAN : NumberOf(column, row));
    out.add_names(TextOf(column, row));
    SDM_RETURN_IF_ERROR(labels.Add(*out.names().rbegin(), *out.numbers().rbegin()).status());
    rows.push_back(row);
  }
  return rows;
}

// An error means that version 1 refused the rows too.
absl::StatusOr<stored::TableRows> ReadRows(const v1::LearnTableRequest& request,
                                           const v1::TableConfig& config, table::Labels labels) {
  const ColumnNames names = rows::NamesOf(config);
  const auto size = [](const v1::TableColumn& c) { return c.numbers_size() + c.texts_size(); };
  std::vector<const v1::TableColumn*> matched(config.columns_size() + 1);
  for (const v1::TableColumn& column : request.columns()) {
    const std::optional<int> index = names.Find(column.name());
    if (!index || std::exchange(matched[*index], &column) != nullptr ||
        size(column) != size(request.columns(0)) ||
        (!column.numbers().empty() && !column.texts().empty())) {
      return Refusal();
    }
  }
  if (matched.back() == nullptr) return Refusal();

  stored::TableRows out;
  SDM_ASSIGN_OR_RETURN(const std::vector<int> rows,
                       ReadLabels(*matched.back(), labels, *out.mutable_labels()));
  out.set_rows(rows.size());
  out.set_unlabelled_rows(size(*matched.back()) - rows.size());
  v1::TableConfig amended = config;
  for (int i = 0; i < config.columns_size(); ++i) {
    v1::ColumnSpec& spec = *amended.mutable_columns(i);
    stored::TableCells& cells = *out.add_columns();
    if (matched[i] == nullptr || spec.type() == v1::COLUMN_TYPE_IGNORED) continue;
    SDM_RETURN_IF_ERROR(ReadColumn(*matched[i], rows, spec, cells));
  }
  if (!std::ranges::equal(config.columns(), amended.columns(), {}, &v1::ColumnSpec::type,
                          &v1::ColumnSpec::type)) {
    *out.mutable_config() = std::move(amended);
  }
  return out;
}

}  // namespace

absl::StatusOr<std::string> UpgradeTableChange(absl::string_view change,
                                               const stored::TableSettings& settings,
                                               table::Labels labels) {
  v1::LearnTableRequest request;
  if (!request.ParseFromArray(change.data(), static_cast<int>(change.size()))) {
    return absl::DataLossError("a change of version 1 is damaged");
  }
  stored::TableChange upgraded;
  if (auto rows = ReadRows(request, settings.config(), std::move(labels)); rows.ok()) {
    rows->set_revision(settings.revision());
    *upgraded.mutable_learn() = *std::move(rows);
  } else {
    upgraded.set_refusal(std::string(rows.status().message()));
  }
  return upgraded.SerializeAsString();
}

}  // namespace sdm::server::version_1
