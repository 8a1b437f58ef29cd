#include "client/cli/table/learn_file.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/output/progress_line.h"
#include "client/cli/table/table_file.h"
#include "client/cli/table/table_reports.h"
#include "common/missing_words.h"
#include "common/status_macros.h"
#include "common/table_limits.h"

namespace sdm::cli {
namespace {

using client::TableMemory;

absl::StatusOr<TableReader> OpenFile(const LearnArguments& arguments,
                                     const v1::TableMemory& memory) {
  TableOptions options = arguments.file_options;
  options.text_flag = "--type {}=category";
  // Classes that are all numbers are still read as numbers, so that a stray word is caught.
  const auto is_word = [](const std::string& name) {
    double number = 0;
    const bool is_code = name.size() > 1 && name[0] == '0' && absl::ascii_isdigit(name[1]);
    return is_code || !absl::SimpleAtod(name, &number) || !std::isfinite(number);
  };
  const v1::TableConfig& config = memory.config();
  if (config.label_type() == v1::LABEL_TYPE_NUMBER) {
    options.types.emplace_back(config.label(), CellType::kNumber);
  } else if (std::ranges::any_of(memory.classes(), is_word)) {
    options.types.emplace_back(config.label(), CellType::kText);
  }
  if (!config.label().empty()) options.units.emplace_back(config.label(), config.label_unit());
  for (const std::string& name : memory.classes()) {
    if (std::ranges::count(kWordsForMissing, name) > 0)
      options.names.emplace_back(config.label(), name);
  }
  for (const v1::ColumnSpec& column : arguments.wanted.columns()) {
    options.types.emplace_back(column.name(), *CellTypeFor(column.type()));
    if (column.type() != v1::COLUMN_TYPE_CATEGORY) continue;
    for (const absl::string_view word : kWordsForMissing)
      options.names.emplace_back(column.name(), word);
  }
  return OpenTableFile(arguments.path, config, std::move(options));
}

// Only the file's header tells whether "A,B" is one column or two.
void AddIgnoredColumns(const TableReader& reader, LearnArguments& arguments) {
  for (const std::string& list : arguments.file_options.ignored) {
    for (const std::string& name : reader.NamesIn(list)) {
      v1::ColumnSpec& spec = *arguments.wanted.add_columns();
      spec.set_name(name);
      spec.set_type(v1::COLUMN_TYPE_IGNORED);
    }
  }
}

v1::ColumnType ColumnTypeFor(CellType type) {
  switch (type) {
    case CellType::kNumber:
      return v1::COLUMN_TYPE_NUMBER;
    case CellType::kBoolean:
      return v1::COLUMN_TYPE_BOOLEAN;
    case CellType::kDate:
      return v1::COLUMN_TYPE_DATE;
    case CellType::kText:
      return v1::COLUMN_TYPE_CATEGORY;
    case CellType::kMissing:
      break;
  }
  return v1::COLUMN_TYPE_UNSPECIFIED;
}

// The settings of a memory for this file and these flags.
absl::StatusOr<v1::TableConfig> ConfigFor(const TableReader& reader, size_t label,
                                          const v1::TableConfig& wanted) {
  std::vector<v1::ColumnSpec> specs(reader.columns().size());
  for (size_t i = 0; i < specs.size(); ++i) {
    if (i != label && !IsSavedIndex(reader, i)) {
      specs[i].set_type(ColumnTypeFor(reader.columns()[i].type));
      specs[i].set_name(reader.columns()[i].name);
    }
  }
  v1::TableConfig config = wanted;
  config.clear_columns();
  config.set_label(reader.columns()[label].name);
  config.set_decimal_comma(reader.has_decimal_comma());
  std::vector<const v1::ColumnSpec*> earlier(specs.size());
  for (const v1::ColumnSpec& given : wanted.columns()) {
    SDM_ASSIGN_OR_RETURN(const size_t column, RequireColumn(reader, given.name()));
    if (const v1::ColumnSpec* other = std::exchange(earlier[column], &given);
        other != nullptr && (other->type() != given.type() || other->period() != given.period())) {
      return MisuseError(absl::StrCat("the flags disagree on column \"", given.name(),
                                      "\"; give it one --type, or --ignore it"));
    }
    if (column != label) {
      specs[column] = given;
      specs[column].set_name(reader.columns()[column].name);
    } else if (given.type() == v1::COLUMN_TYPE_NUMBER) {
      config.set_label_type(v1::LABEL_TYPE_NUMBER);
    } else if (given.type() == v1::COLUMN_TYPE_CATEGORY ||
               given.type() == v1::COLUMN_TYPE_BOOLEAN) {
      config.set_label_type(v1::LABEL_TYPE_CLASSES);
    } else {
      return MisuseError(given.type() == v1::COLUMN_TYPE_IGNORED
                             ? "--ignore cannot name the label"
                             : "the label's --type must be number or category");
    }
  }
  config.set_label_unit(reader.columns()[label].unit);
  for (size_t i = 0; i < specs.size(); ++i) {
    specs[i].set_unit(reader.columns()[i].unit);
    if (!specs[i].name().empty()) *config.add_columns() = specs[i];
  }
  return config;
}

// A memory's settings are fixed, so a flag may only repeat them. `asked` is from ConfigFor.
absl::Status CheckFlagsAgree(const LearnArguments& arguments, const v1::TableConfig& asked,
                             const v1::TableConfig& has, const TableReader& reader) {
  const v1::TableConfig& wanted = arguments.wanted;
  std::string flag;
  if (reader.FindColumn(asked.label()) != reader.FindColumn(has.label())) flag = "--label";
  if (wanted.rule() != v1::TABLE_RULE_UNSPECIFIED && wanted.rule() != has.rule()) flag = "--rule";
  if (wanted.has_locations() && wanted.locations() != has.locations()) flag = "--locations";
  if (wanted.has_evolve() && wanted.evolve() != has.evolve()) flag = "--evolve or --no-evolve";
  if (wanted.match_case() && !has.match_case()) flag = "--match-case";
  if (arguments.seed_given && wanted.seed() != has.seed()) flag = "--seed";
  const bool is_number = has.label_type() == v1::LABEL_TYPE_NUMBER;
  if (asked.label_type() != v1::LABEL_TYPE_UNSPECIFIED &&
      (asked.label_type() == v1::LABEL_TYPE_NUMBER) != is_number) {
    flag = "the label's --type";
  }
  for (const v1::ColumnSpec& given : wanted.columns()) {
    const std::optional<size_t> column = reader.FindColumn(given.name());
    for (const v1::ColumnSpec& spec : has.columns()) {
      if ((spec.type() != given.type() || spec.period() != given.period()) &&
          reader.FindColumn(spec.name()) == column) {
        flag = absl::StrCat(
            given.type() == v1::COLUMN_TYPE_IGNORED ? "--ignore \"" : "the --type of \"",
            given.name(), "\"");
      }
    }
  }
  if (flag.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      flag, " differs from what memory '", arguments.name, "' was created with; `sdm stats ",
      arguments.name, "` shows its settings. Leave the flag out, or learn under a new name"));
}

// Reads the file once to find what the server would refuse halfway. Returns whether the labels are
// a quantity, which the server, seeing them in order, might find out too late.
absl::StatusOr<bool> SurveyRows(TableReader& reader, size_t label, const v1::TableConfig& config,
                                const v1::TableMemory& memory) {
  const bool numeric = reader.columns()[label].type == CellType::kNumber;
  const bool may_be_number = numeric && config.label_type() != v1::LABEL_TYPE_CLASSES;
  std::set<std::string> classes;
  const auto add_class = [&](std::string name) {
    double number = 0;
    if (absl::SimpleAtod(name, &number)) name = std::to_string(number);
    classes.insert(config.match_case() ? name : absl::AsciiStrToLower(name));
  };
  for (const std::string& name : memory.classes()) add_class(name);
  bool is_number = config.label_type() == v1::LABEL_TYPE_NUMBER;
  bool any_label = false;
  for (Row row;;) {
    SDM_ASSIGN_OR_RETURN(const bool found, reader.Next(row));
    if (!found) break;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const double limit = i == label ? table::kMaxLabelMagnitude : table::kMaxCellMagnitude;
      if (row.cells[i].type == CellType::kNumber && std::abs(row.cells[i].number) > limit) {
        return reader.CellError(row.line, i,
                                absl::StrCat(row.cells[i].text, " is beyond the limit of ", limit));
      }
    }
    const Cell& cell = row.cells[label];
    any_label |= cell.type != CellType::kMissing;
    if (cell.type == CellType::kMissing || is_number) continue;
    add_class(cell.text);
    is_number = may_be_number && (cell.number != std::floor(cell.number) ||
                                  classes.size() > table::kMaxWholeNumberClasses);
    if (cell.text.size() > table::kMaxTextBytes || classes.size() > table::kMaxClasses) {
      return reader.CellError(
          row.line, label,
          absl::StrCat("a label may have ", table::kMaxClasses, " classes of up to ",
                       table::kMaxTextBytes, " bytes each, and this one passes that"));
    }
  }
  if (!any_label) return absl::InvalidArgumentError(reader.name() + " has no row with a label");
  SDM_RETURN_IF_ERROR(reader.Rewind());
  return is_number;
}

absl::StatusOr<v1::LearnTableResponse> SendRows(TableReader& reader, RowBatcher& batcher,
                                                const TableMemory& memory, client::Load load) {
  ExplainInterruption(load.id());
  ProgressLine progress("rows learned");
  v1::LearnTableResponse total;
  Row row;
  for (bool found = true; found;) {
    const absl::StatusOr<bool> next = reader.Next(row);
    // The file was checked, so it has changed or become unreadable since.
    if (!next.ok()) return load.Record(next.status(), 0);
    found = *next;
    if (found) batcher.Add(row);
    if (found && !batcher.full()) continue;
    SDM_RETURN_IF_ERROR(memory.Learn(batcher.rows(), load, total));
    batcher.Clear();
    progress.Update(load.rows_done(), reader.row_count().value_or(0));
  }
  return total;
}

// A column that the memory lacks may be a misspelled one that it has.
absl::Status CheckNoUnknownColumn(const TableReader& reader, const RowBatcher& batcher,
                                  v1::TableConfig config, const v1::TableConfig& wanted) {
  for (const v1::ColumnSpec& given : wanted.columns()) {
    if (given.type() == v1::COLUMN_TYPE_IGNORED) *config.add_columns() = given;
  }
  const std::vector<std::string> unknown = batcher.UnknownColumns(config);
  if (unknown.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the memory has no column \"", unknown[0], "\" of ", reader.name(),
                   "; mend the header, or pass --ignore \"", unknown[0], "\""));
}

}  // namespace

absl::Status LearnFile(const Session& session, LearnArguments arguments) {
  SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
  absl::StatusOr<TableMemory> memory = TableMemory::Open(connection, arguments.name);
  const bool is_new = absl::IsNotFound(memory.status());
  if (!is_new) SDM_RETURN_IF_ERROR(memory.status());
  if (is_new && arguments.wanted.label().empty()) {
    return MisuseError("a new memory needs --label COLUMN, the column to predict");
  }
  const v1::TableMemory before = is_new ? v1::TableMemory() : memory->description();

  SDM_ASSIGN_OR_RETURN(TableReader reader, OpenFile(arguments, before));
  AddIgnoredColumns(reader, arguments);
  const std::string& given = arguments.wanted.label();
  SDM_ASSIGN_OR_RETURN(const size_t label,
                       RequireColumn(reader, given.empty() ? before.config().label() : given));
  SDM_ASSIGN_OR_RETURN(v1::TableConfig config, ConfigFor(reader, label, arguments.wanted));
  if (!is_new) {
    SDM_RETURN_IF_ERROR(CheckFlagsAgree(arguments, config, before.config(), reader));
    config = before.config();
  }
  RowBatcher batcher(reader);
  SDM_RETURN_IF_ERROR(CheckNoUnknownColumn(reader, batcher, config, arguments.wanted));
  SDM_RETURN_IF_ERROR(batcher.SendColumns(config, arguments.allow_absent_columns));
  batcher.SendLabel(config.label(), label);
  SDM_ASSIGN_OR_RETURN(const bool is_number, SurveyRows(reader, label, config, before));
  if (is_new) {
    if (is_number) config.set_label_type(v1::LABEL_TYPE_NUMBER);
    // The server would take a first class such as "Na" as missing, and 01234 as a number.
    if (reader.columns()[label].type == CellType::kText)
      config.set_label_type(v1::LABEL_TYPE_CLASSES);
    memory = TableMemory::Create(connection, arguments.name, config);
    SDM_RETURN_IF_ERROR(memory.status());
  }

  SDM_ASSIGN_OR_RETURN(const v1::LearnTableResponse learned,
                       SendRows(reader, batcher, *memory, client::Load(arguments.request_id)));
  SDM_ASSIGN_OR_RETURN(const v1::TableMemory after, memory->Stats());
  NoteHowItLearned(learned, after, is_new);
  return session.Show(LearningReport(learned, after, is_new));
}

}  // namespace sdm::cli
