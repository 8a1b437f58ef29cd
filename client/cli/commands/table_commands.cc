#include <cmath>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/cli/command_line.h"
#include "client/cli/csv/table_flags.h"
#include "client/cli/table/learn_file.h"
#include "client/cli/table/predict_file.h"
#include "client/cli/table/table_reports.h"
#include "common/status_macros.h"
#include "sdm/table_memory.h"

namespace sdm::cli {
namespace {

using client::Connection;
using client::TableMemory;

void AddFileArguments(CLI::App& command, std::string& path, bool& allow_absent_columns) {
  command.add_option("FILE", path, "CSV or TSV, with a header")->required()->type_name("");
  command.add_flag("--allow-absent-columns", allow_absent_columns,
                   "Take the memory's columns that the file lacks as missing");
}

struct Learn {
  LearnArguments arguments;

  void Declare(CLI::App& command) {
    v1::TableConfig& wanted = arguments.wanted;
    AddMemoryName(command, arguments.name);
    AddFileArguments(command, arguments.path, arguments.allow_absent_columns);
    command.add_option("--label", *wanted.mutable_label(), "The column to predict")
        ->type_name("COLUMN");
    AddTypeFlag(command, arguments.file_options);
    AddIgnoreFlag(command, arguments.file_options);
    command.add_flag_callback(
        "--add-columns", [this] { arguments.file_options.format.set_add_unknown_columns(true); },
        "Give the memory the file's columns that it lacks");
    DeclareSettings(command);
    AddRequestIdFlag(command, arguments.request_id);
    AddTableFlags(command, arguments.file_options);
  }

  void DeclareSettings(CLI::App& command) {
    v1::TableConfig& wanted = arguments.wanted;
    const auto set_rule = [&wanted](const std::string& rule) {
      wanted.set_rule(rule == "rogers" ? v1::TABLE_RULE_ROGERS : v1::TABLE_RULE_GRADIENT);
    };
    command.add_option_function<std::string>("--rule", set_rule, "gradient by default")
        ->check(CLI::IsMember({"gradient", "rogers"}));
    command.add_flag_function(
        "--evolve,!--no-evolve", [&wanted](int64_t votes) { wanted.set_evolve(votes > 0); },
        "Replace locations of little use; on by default");
    command.add_flag_callback(
        "--match-case", [this] { arguments.file_options.format.set_match_case(true); },
        "Take Rain and rain as two categories or classes");
    const auto whole = [&](const char* flag, const char* help, uint64_t max,
                           const std::function<void(const uint64_t&)>& set) {
      command.add_option_function<uint64_t>(flag, set, help)
          ->transform(WholeNumber(0, max))
          ->type_name("N");
    };
    whole("--locations", "1024 by default", UINT32_MAX,
          [&wanted](uint64_t locations) { wanted.set_locations(locations); });
    whole("--label-delay", "In a series: how many rows later each label is known", UINT32_MAX,
          [this](uint64_t rows) { arguments.file_options.format.set_label_delay(rows); });
    whole("--seed", "The same seed and rows give the same memory", UINT64_MAX,
          [this](uint64_t seed) {
            arguments.wanted.set_seed(seed);
            arguments.seed_given = true;
          });
  }

  absl::Status Run(const Session& session) const { return LearnFile(session, arguments); }
};

struct Predict {
  PredictArguments arguments;

  void Declare(CLI::App& command) {
    AddMemoryName(command, arguments.name);
    AddFileArguments(command, arguments.path, arguments.allow_absent_columns);
    command.add_option("--keep", arguments.kept_columns, "A column to copy out; may be repeated")
        ->allow_extra_args(false)
        ->type_name("COLUMN");
    command
        .add_option("--remember-by", *arguments.file_options.format.mutable_key(),
                    "Keep each row under its cell in this column, for `table label`")
        ->type_name("COLUMN");
    command.add_option("--out", arguments.out_path, "By default standard output")
        ->type_name("FILE");
    AddTableFlags(command, arguments.file_options);
  }

  absl::Status Run(const Session& session) const { return PredictFile(session, arguments); }
};

struct Label {
  LearnArguments arguments;

  void Declare(CLI::App& command) {
    AddMemoryName(command, arguments.name);
    command.add_option("FILE", arguments.path, "CSV or TSV of keys and their labels")
        ->required()
        ->type_name("");
    command
        .add_option("--key", *arguments.file_options.format.mutable_key(),
                    "By default the column that rows were remembered by")
        ->type_name("COLUMN");
    AddRequestIdFlag(command, arguments.request_id);
    AddTableFlags(command, arguments.file_options);
  }

  absl::Status Run(const Session& session) const { return LabelFile(session, arguments); }
};

struct Explain {
  std::string name;
  std::optional<int> detailed;

  void Declare(CLI::App& command) {
    AddMemoryName(command, name);
    command
        .add_option("--top", detailed,
                    "List the values of this many columns; 5 by default, or all in JSON")
        ->transform(WholeNumber(0, INT32_MAX))
        ->type_name("N");
  }

  absl::Status Run(const Session& session) const {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(const TableMemory memory, TableMemory::Open(connection, name));
    SDM_ASSIGN_OR_RETURN(v1::ExplainTableResponse explanation, memory.Explain());
    NoteIfNoBetterThanBaseline(memory.description());
    for (int i = detailed.value_or(session.json ? INT32_MAX : 5); i < explanation.columns_size();
         ++i) {
      explanation.mutable_columns(i)->clear_values();
    }
    if (session.json)
      return session.Show(Report().Add("columns", Report::List()).AddFields(explanation));
    return Print(ExplanationText(explanation, memory.description().config()));
  }
};

absl::StatusOr<Report> Stats(const Connection& connection, const std::string& name) {
  SDM_ASSIGN_OR_RETURN(const TableMemory memory, TableMemory::Open(connection, name));
  return StatsReport(memory.description());
}

}  // namespace

void AddTableCommands(CommandLine& commands) {
  commands.session().kinds["table"] = {.stats = Stats};
  CLI::App& table = commands.AddGroup("table", "Predict one column of a table from the others");
  commands.Add<Learn>(
      {"learn",
       "Learn the rows of a file; creates the memory on first use",
       {"sdm table learn rain days.csv --label rained", "sdm table learn rain more-days.csv",
        "sdm table learn sales sales.csv --label units --type units=number "
        "--type zip=category --type hour=cyclic:24 --ignore order_id"}},
      &table);
  commands.Add<Predict>({"predict",
                         "Predict each row of a file, as CSV",
                         {"sdm table predict rain tomorrow.csv",
                          "sdm table predict sales orders.csv --keep order_id --out forecast.csv"}},
                        &table);
  commands.Add<Label>({"label",
                       "Give remembered rows their labels, by key",
                       {"sdm table label sales delivered.csv",
                        "sdm table label sales delivered.csv --key order_id"}},
                      &table);
  commands.Add<Explain>(
      {"explain", "Say which columns and values matter", {"sdm table explain rain"}}, &table);
}

}  // namespace sdm::cli
