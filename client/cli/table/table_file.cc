#include "client/cli/table/table_file.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "client/cli/output/report.h"
#include "common/status_macros.h"
#include "common/table_limits.h"

namespace sdm::cli {
namespace {

// To the server all texts over its limit are alike, so a page of prose need not travel.
absl::string_view Shortened(absl::string_view text) {
  size_t end = std::min(text.size(), table::kMaxTextBytes + 1);
  const auto must_go_on = [&] { return (text[end] & 0xc0) == 0x80 || text[end - 1] == ' '; };
  while (end < text.size() && must_go_on()) ++end;
  return text.substr(0, end);
}

std::string DateText(double seconds) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E*S", absl::UnixEpoch() + absl::Seconds(seconds),
                          absl::UTCTimeZone());
}

}  // namespace

std::optional<CellType> CellTypeFor(v1::ColumnType type) {
  switch (type) {
    case v1::COLUMN_TYPE_NUMBER:
    case v1::COLUMN_TYPE_CYCLIC:
      return CellType::kNumber;
    case v1::COLUMN_TYPE_BOOLEAN:
      return CellType::kBoolean;
    case v1::COLUMN_TYPE_DATE:
      return CellType::kDate;
    case v1::COLUMN_TYPE_CATEGORY:
    case v1::COLUMN_TYPE_IGNORED:
      return CellType::kText;
    default:
      return std::nullopt;
  }
}

absl::StatusOr<TableReader> OpenTableFile(const std::string& path, const v1::TableConfig& config,
                                          TableOptions options) {
  for (const v1::ColumnSpec& column : config.columns()) {
    if (const auto type = CellTypeFor(column.type()))
      options.types.emplace_back(column.name(), *type);
    for (const std::string& word : column.categories_like_missing())
      options.names.emplace_back(column.name(), word);
    options.units.emplace_back(column.name(), column.unit());
  }
  options.find_codes = true;
  options.usual_decimal_comma = config.decimal_comma();
  SDM_ASSIGN_OR_RETURN(TableReader reader, TableReader::Open(path, std::move(options)));
  for (const std::string& note : reader.notes()) Note(note);
  return reader;
}

absl::StatusOr<size_t> RequireColumn(const TableReader& reader, const std::string& name) {
  if (const std::optional<size_t> column = reader.FindColumn(name)) return *column;
  constexpr size_t kMaxListed = 40;
  std::vector<std::string> names;
  for (const Column& column : reader.columns()) {
    if (names.size() <= kMaxListed)
      names.push_back(names.size() < kMaxListed ? column.name : "...");
  }
  return absl::InvalidArgumentError(absl::StrCat(reader.name(), " has no column \"", name,
                                                 "\"; it has ", absl::StrJoin(names, ", ")));
}

bool IsSavedIndex(const TableReader& reader, size_t column) {
  return column == 0 && !reader.columns()[0].named &&
         std::ranges::any_of(reader.columns(), &Column::named);
}

absl::Status RowBatcher::SendColumns(const v1::TableConfig& config, bool allow_absent) {
  std::vector<std::string> absent;
  for (const v1::ColumnSpec& spec : config.columns()) {
    if (spec.type() == v1::COLUMN_TYPE_IGNORED) continue;
    const std::optional<size_t> column = reader_.FindColumn(spec.name());
    if (!column) {
      absent.push_back(spec.name());
      continue;
    }
    const CellType type = reader_.columns()[*column].type;
    Form form = Form::kNumber;
    if (type == CellType::kText) form = Form::kText;
    if (type == CellType::kBoolean) form = Form::kBoolean;
    // A column that has no type yet would take seconds for a plain number.
    if (type == CellType::kDate && spec.type() != v1::COLUMN_TYPE_DATE) form = Form::kDateText;
    Send(spec.name(), {*column, form});
  }
  if (absent.empty() || (allow_absent && !sources_.empty())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(reader_.name(), " lacks the memory's column", absent.size() > 1 ? "s" : "",
                   " \"", absl::StrJoin(absent, "\", \""), "\"",
                   sources_.empty() ? "" : "; mend the header, or pass --allow-absent-columns"));
}

void RowBatcher::SendLabel(const std::string& name, size_t column) {
  const bool is_number = reader_.columns()[column].type == CellType::kNumber;
  Send(name, {column, is_number ? Form::kNumber : Form::kText});
}

void RowBatcher::Send(const std::string& name, Source source) {
  sources_.push_back(source);
  rows_.emplace_back().set_name(name);
}

std::vector<std::string> RowBatcher::UnknownColumns(const v1::TableConfig& config) const {
  std::vector<bool> known(reader_.columns().size());
  const auto mark = [&](const std::string& name) {
    if (const std::optional<size_t> column = reader_.FindColumn(name)) known[*column] = true;
  };
  mark(config.label());
  for (const v1::ColumnSpec& spec : config.columns()) mark(spec.name());
  std::vector<std::string> unknown;
  for (size_t i = 0; i < known.size(); ++i) {
    if (!known[i] && !IsSavedIndex(reader_, i)) unknown.push_back(reader_.columns()[i].name);
  }
  return unknown;
}

void RowBatcher::Add(const Row& row) {
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Cell& cell = row.cells[sources_[i].column];
    const bool missing = cell.type == CellType::kMissing;
    bytes_ += sizeof(double);
    if (sources_[i].form == Form::kNumber) {
      rows_[i].add_numbers(missing ? std::numeric_limits<double>::quiet_NaN() : cell.number);
      continue;
    }
    std::string& text = *rows_[i].add_texts();
    if (missing) continue;
    if (sources_[i].form == Form::kText) text = std::string(Shortened(cell.text));
    if (sources_[i].form == Form::kBoolean) text = cell.number != 0 ? "true" : "false";
    if (sources_[i].form == Form::kDateText) text = DateText(cell.number);
    bytes_ += text.size();
  }
  ++row_count_;
}

bool RowBatcher::full() const {
  // About one call's worth, so that a prediction comes from one state of the memory.
  constexpr size_t kRows = 1024;
  constexpr size_t kBytes = 512 << 10;
  return row_count_ >= kRows || bytes_ >= kBytes;
}

void RowBatcher::Clear() {
  for (v1::TableColumn& column : rows_) {
    column.clear_numbers();
    column.clear_texts();
  }
  row_count_ = 0;
  bytes_ = 0;
}

}  // namespace sdm::cli
