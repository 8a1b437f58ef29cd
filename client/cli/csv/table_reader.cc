#include "client/cli/csv/table_reader.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/csv/cells.h"
#include "client/cli/csv/survey.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

using Clock = RecordReader::Clock;

// The label of a row that may be a spreadsheet's totals: it has numbers, and no other word.
std::optional<std::string> TotalsLabel(const Record& record) {
  constexpr std::array kLabels = {"total", "totals",  "total:", "grand total",
                                  "sum",   "average", "mean"};
  const auto label = std::ranges::find_if_not(record.cells, &std::string::empty);
  const auto is_label = [&](const char* word) { return absl::EqualsIgnoreCase(*label, word); };
  const auto is_word = [](const std::string& text) { return !text.empty() && !IsValue(text); };
  if (std::ranges::none_of(kLabels, is_label) ||
      std::none_of(label + 1, record.cells.end(), IsValue) ||
      std::any_of(label + 1, record.cells.end(), is_word)) {
    return std::nullopt;
  }
  return absl::AsciiStrToLower(*label);
}

}  // namespace

bool SameLoosely(absl::string_view a, absl::string_view b) {
  const auto skip_joiners = [](absl::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" _-."), text.size()));
  };
  for (;; a.remove_prefix(1), b.remove_prefix(1)) {
    skip_joiners(a);
    skip_joiners(b);
    if (a.empty() || b.empty()) return a.empty() && b.empty();
    if (absl::ascii_tolower(a[0]) != absl::ascii_tolower(b[0])) return false;
  }
}

absl::StatusOr<TableReader> TableReader::Open(const std::string& path, TableOptions options) {
  SDM_ASSIGN_OR_RETURN(auto file, InputFile::Open(path));
  return Open(std::move(file), std::move(options));
}

absl::StatusOr<TableReader> TableReader::Open(std::unique_ptr<InputFile> file,
                                              TableOptions options) {
  SDM_ASSIGN_OR_RETURN(auto source, RowSource::Open(std::move(file), std::move(options)));
  TableReader reader(std::move(source));
  SDM_RETURN_IF_ERROR(reader.NameColumns());
  SDM_ASSIGN_OR_RETURN(const uint64_t rows, reader.Survey());
  SDM_RETURN_IF_ERROR(reader.Check(rows));
  SDM_RETURN_IF_ERROR(reader.source_->Restart(/*last=*/reader.source_->live()));
  return reader;
}

absl::Status TableReader::NameColumns() {
  const Layout& layout = source_->layout();
  std::set<std::string> taken;
  for (const std::string& name : layout.names) {
    const bool named = !name.empty();
    columns_.push_back({named ? name : absl::StrCat("column", columns_.size() + 1), named});
    if (!taken.insert(columns_.back().name).second) {
      return LineError(
          this->name(), layout.header_line,
          absl::StrCat("two columns are named ", Quoted(columns_.back().name),
                       "; rename one, or pass --header-line if this is not the header"));
    }
  }
  const TableOptions& options = source_->options();
  if (layout.header_line == 0 && !options.header_line) {
    notes_.push_back(
        absl::StrCat(name(), " has no header, so its columns are named column1 and so on"));
  }
  forced_types_.assign(columns_.size(), options.other_type);
  for (const auto& [name, type] : options.types) {
    if (const std::optional<size_t> column = FindColumn(name)) forced_types_[*column] = type;
  }
  for (const auto& [name, unit] : options.units) {
    if (const std::optional<size_t> column = FindColumn(name)) columns_[*column].memory_unit = unit;
  }
  for (const std::string& list : options.ignored) {
    for (const std::string& name : NamesIn(list)) {
      if (const auto column = FindColumn(name)) forced_types_[*column] = CellType::kText;
    }
  }
  for (const auto& [name, word] : options.names) {
    const std::optional<size_t> column = FindColumn(name);
    if (!column || std::ranges::count(options.missing_words, word) > 0) continue;
    forced_types_[*column] = CellType::kText;
    columns_[*column].names.push_back(word);
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> TableReader::Survey() {
  const TableOptions& options = source_->options();
  std::vector<ColumnSurvey> surveys(columns_.size());
  const auto count = [&](const Record& record) {
    for (size_t i = 0; i < surveys.size(); ++i) {
      if (forced_types_[i] == CellType::kText || IsMissing(record.cells[i], options)) continue;
      surveys[i].Add(record.cells[i]);
    }
  };

  uint64_t rows = 0;
  std::set<std::string> totals_labels;  // One that comes twice is a category.
  std::vector<Record> totals;  // Held back until it is known whether the file ends with them.
  for (const auto deadline = Clock::now() + kLiveWait;; ++rows) {
    if (source_->live() && rows > 0) {
      SDM_ASSIGN_OR_RETURN(const bool ready, AwaitLines(source_->file(), 1, deadline));
      if (!ready || Clock::now() > deadline) break;
    }
    SDM_ASSIGN_OR_RETURN(const bool found, source_->Next(record_));
    if (!found) {
      row_count_ = rows;
      break;
    }
    const std::optional<std::string> label = TotalsLabel(record_);
    if (label && totals_labels.insert(*label).second && rows > 1) {
      totals.push_back(record_);
    } else {
      std::ranges::for_each(std::exchange(totals, {}), count);
      count(record_);
    }
  }
  if (!row_count_) totals.clear();
  for (const Record& record : totals) {
    notes_.push_back(absl::StrCat(name(), ", line ", record.line, ": left out a row of totals"));
    source_->Skip(record.line);
    row_count_ = --rows;
  }

  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].type = forced_types_[i].value_or(surveys[i].Type(columns_[i].name));
    if (!forced_types_[i] && columns_[i].type == CellType::kText && surveys[i].has_values()) {
      notes_.push_back(absl::StrCat("column ", Quoted(columns_[i].name), " of ", name(),
                                    " mixes words with numbers or dates, and is read as text"));
    }
    if (options.find_codes && !forced_types_[i] && surveys[i].has_codes()) {
      columns_[i].type = CellType::kText;
    }
  }
  SettleSpellings(surveys, source_->layout().delimiter, options, columns_);
  return rows;
}

absl::Status TableReader::Check(uint64_t rows) {
  SDM_RETURN_IF_ERROR(source_->Restart(/*last=*/false));
  Row row;
  for (uint64_t i = 0; i < rows; ++i) SDM_RETURN_IF_ERROR(Next(row).status());
  return absl::OkStatus();
}

std::optional<size_t> TableReader::FindColumn(absl::string_view name) const {
  const auto exact = std::ranges::find(columns_, name, &Column::name);
  if (exact != columns_.end()) return exact - columns_.begin();
  const auto similar = [&](const Column& column) { return SameLoosely(column.name, name); };
  if (std::ranges::count_if(columns_, similar) != 1) return std::nullopt;
  return std::ranges::find_if(columns_, similar) - columns_.begin();
}

std::vector<std::string> TableReader::NamesIn(const std::string& list) const {
  if (FindColumn(list)) return {list};
  return absl::StrSplit(list, ',', absl::SkipEmpty());
}

bool TableReader::has_decimal_comma() const {
  const auto some_column_has = [&](DecimalMark mark) {
    return std::ranges::any_of(columns_, [&](const Column& c) { return c.decimal_mark == mark; });
  };
  return source_->options().decimal_mark == DecimalMark::kComma ||
         (some_column_has(DecimalMark::kComma) && !some_column_has(DecimalMark::kPoint));
}

absl::StatusOr<bool> TableReader::Next(Row& row) {
  SDM_ASSIGN_OR_RETURN(const bool found, source_->Next(record_));
  if (!found) return false;
  row.line = record_.line;
  row.cells.resize(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    Cell& cell = row.cells[i];
    cell.text.swap(record_.cells[i]);
    const absl::Status status = ParseCell(columns_[i], source_->options(), cell);
    if (status.ok()) continue;
    const std::string mend = absl::IsInvalidArgument(status) ? MendFor(row.line, i, cell.text) : "";
    return CellError(row.line, i, absl::StrCat(status.message(), mend));
  }
  return true;
}

std::string TableReader::MendFor(uint64_t line, size_t column, absl::string_view text) const {
  std::string mend = absl::StrCat("; correct it, or pass --missing ", Quoted(text),
                                  " if it marks a missing value, or --skip-line ", line);
  const std::string& text_flag = source_->options().text_flag;
  if (!forced_types_[column] && !text_flag.empty()) {
    absl::StrAppend(&mend, ", or ",
                    absl::StrReplaceAll(text_flag, {{"{}", Quoted(columns_[column].name)}}),
                    " if the column holds categories");
  }
  return mend;
}

bool TableReader::RowIsReady() {
  // An error counts as ready: Next will report it.
  return row_count_ || AwaitLines(source_->file(), 1, Clock::time_point()).value_or(true);
}

absl::Status TableReader::Rewind() { return source_->Restart(/*last=*/false); }

absl::Status TableReader::CellError(uint64_t line, size_t column, absl::string_view problem) const {
  return absl::InvalidArgumentError(absl::StrCat(name(), ", line ", line, ", column ",
                                                 Quoted(columns_[column].name), ": ", problem));
}

}  // namespace sdm::cli
