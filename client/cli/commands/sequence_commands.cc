// Learning, continuing and scoring trajectories.

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/command_line.h"
#include "client/cli/csv/table_flags.h"
#include "client/cli/output/progress_line.h"
#include "client/cli/sequence/forecast_chart.h"
#include "client/cli/sequence/forecast_writer.h"
#include "client/cli/sequence/learn_job.h"
#include "client/cli/sequence/real_kinds.h"
#include "common/status_macros.h"
#include "sdm/sequence_memory.h"

namespace sdm::cli {
namespace {

using client::Connection;
using client::SequenceMemory;

constexpr size_t kMostCharts = 8;

void AddFileFlags(CLI::App& command, FileOptions& files) {
  AddIgnoreFlag(command, files.table);
  command.add_option("--split", files.split, "The columns that name each row's series")
      ->type_name("A,B")
      ->allow_extra_args(false);
  AddTableFlags(command, files.table);
}

v1::TemperatureSchedule ParseTemperature(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 1));
  double start = 0;
  double end = 0;
  if (!absl::SimpleAtod(parts.front(), &start) || !absl::SimpleAtod(parts.back(), &end) ||
      !(start > 0 && start <= 1e100 && end > 0 && end <= 1e100)) {
    throw CLI::ValidationError("--temperature", "give a number above 0, or two as in 0.5:0.01");
  }
  v1::TemperatureSchedule schedule;
  schedule.set_start(start);
  schedule.set_end(end);
  return schedule;
}

struct Learn : LearnJob {
  void Declare(CLI::App& command) {
    const auto number = [&](const char* flag, auto& value, uint64_t min, uint64_t max,
                            const char* help) {
      return command.add_option(flag, value, help)
          ->transform(WholeNumber(min, max))
          ->type_name("N");
    };
    AddMemoryName(command, name);
    command.add_option("FILE", paths, "CSV: a row for each step. Files are never joined")
        ->required()
        ->type_name("");
    number("--history", history, 1, UINT32_MAX, "The rows to predict from; by default it chooses");
    number("--locations", locations, 1, UINT32_MAX, "4096 by default, or 100 for the paper model");
    command.add_option("--model", model, "The linear model needs no tuning")
        ->check(CLI::IsMember({"linear", "paper"}))
        ->type_name("");
    CLI::Option* temperature =
        command
            .add_option_function<std::string>(
                "--temperature",
                [this](const std::string& text) { options.temperature = ParseTemperature(text); },
                "The paper model's, over all the passes")
            ->type_name("FROM:TO");
    command.add_option("--gain", gain, "The paper model's; 0.5 by default")->type_name("X");
    number("--seed", seed, 0, UINT64_MAX, "The paper model's; the linear one is deterministic");
    CLI::Option* passes = number("--passes", options.passes, 1, UINT32_MAX,
                                 "Go over the files this many times; the linear model needs one");
    command
        .add_option("--recording", recording,
                    "Add the rows to this live recording, and follow a pipe as it is written")
        ->type_name("NAME")
        ->excludes(passes)
        ->excludes(temperature);
    command.add_option("--columns", columns, "The coordinates; by default all numbers but time")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
    AddTypeFlag(command, files.table);
    AddFileFlags(command, files);
    AddRequestIdFlag(command, options.request_id);
  }
};

// A memory and one file, read for the memory's columns.
struct MemoryAndFile {
  std::string name;
  std::string path;
  FileOptions files;
  RowStore store;

  void Declare(CLI::App& command, const char* file_help) {
    AddMemoryName(command, name);
    command.add_option("FILE", path, file_help)->required()->type_name("");
    AddTypeFlag(command, files.table);
    AddFileFlags(command, files);
  }

  absl::StatusOr<std::pair<SequenceMemory, Trajectories>> Open(const Session& session,
                                                               v1::SurveyPurpose purpose) {
    SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
    SDM_ASSIGN_OR_RETURN(SequenceMemory memory, SequenceMemory::Open(connection, name));
    SDM_ASSIGN_OR_RETURN(TableFile file, TableFile::Open(connection, path, files.table));
    v1::SurveySequenceRequest request = files.Request(file, &memory);
    request.set_purpose(purpose);
    SDM_ASSIGN_OR_RETURN(v1::SurveySequenceResponse survey, file.Survey(connection, request));
    SDM_ASSIGN_OR_RETURN(Trajectories read,
                         Trajectories::Read(connection, file, std::move(survey), store));
    return std::pair(std::move(memory), std::move(read));
  }
};

// Draws the columns of one series' forecast, while `charts` has room.
void Draw(const Part& part, client::RealRows cue, const v1::PredictSequenceResponse& forecast,
          std::vector<std::string>& charts) {
  const auto& names = part.file->survey->config().columns();
  for (int column = 0; column < names.size() && charts.size() < kMostCharts; ++column) {
    const auto of_column = [&](const auto& rows) {
      std::vector<double> values;
      for (int i = column; i < std::ssize(rows); i += names.size()) values.push_back(rows[i]);
      return values;
    };
    std::vector<std::string> title = part.file->series_cells[part.index];
    title.push_back(names[column]);
    charts.push_back(
        ForecastChart({absl::StrJoin(title, ", "), of_column(cue), of_column(forecast.rows()),
                       of_column(forecast.lows()), of_column(forecast.highs())}));
  }
}

// Tells of cues that the memory can do little with.
void NoteWeakCues(const v1::SequenceMemory& memory, double farthest, uint64_t fewest_rows) {
  uint32_t season = 0;
  bool uses_locations = false;
  for (const v1::ColumnChoice& choice : memory.choices()) {
    if (!choice.seasons().empty()) season = std::max(season, *choice.seasons().rbegin());
    uses_locations |= choice.basis() == v1::FORECAST_BASIS_LOCATIONS;
  }
  if (farthest >= 0.5 && uses_locations) {
    Note(absl::StrCat("the last rows are unlike anything learned (distance ", farthest, ")"));
  }
  if (fewest_rows < season) {
    Note(absl::StrCat(fewest_rows, " rows are too few to go on with the memory's season of ",
                      season, "; give more for a better forecast"));
  }
}

struct Predict {
  MemoryAndFile input;
  uint64_t steps = 0;
  double interval = 0;
  bool show = false;
  bool with_distance = false;
  std::optional<std::string> out_path;

  void Declare(CLI::App& command) {
    command.add_option("--steps", steps, "How many rows to predict")
        ->required()
        ->transform(WholeNumber(1, UINT32_MAX))
        ->type_name("N");
    command
        .add_option("--interval", interval,
                    "Add columns that should enclose this share of the true values")
        ->check(CLI::Range(1.0, 99.9).description(""))
        ->type_name("PERCENT");
    command.add_flag("--show", show,
                     "Draw the last rows, the forecast and its interval, 90% by default");
    command.add_flag("--distance", with_distance,
                     "Add a column: how far each row's history is from anything learned");
    command.add_option("--out", out_path, "By default standard output")->type_name("FILE");
    input.Declare(command, "The trajectory to continue, or several series");
  }

  absl::Status Run(const Session& session) {
    if (show && (session.json || out_path == "-")) {
      return MisuseError(
          "--show draws on standard output; give --out a file, and leave out --json");
    }
    if (show && interval == 0) interval = 90;
    SDM_ASSIGN_OR_RETURN(const auto opened, input.Open(session, v1::SURVEY_PURPOSE_PREDICT));
    const Trajectories& file = opened.second;
    const v1::SequenceMemory& memory = opened.first.description();
    std::vector<Part> parts;
    AddParts(file, parts);
    std::erase_if(parts, [&](Part part) { return !file.survey->recordings(part.index).latest(); });
    SDM_RETURN_IF_ERROR(KeepLongEnough(parts, memory.config().history(), "this memory's history"));
    SDM_ASSIGN_OR_RETURN(const auto out, OutputFile::Create(out_path.value_or("-")));
    ForecastWriter writer(file, *out, session.json, with_distance);
    std::vector<std::string> charts;
    double farthest = 0;
    uint64_t shortest = UINT64_MAX;
    for (const Part& part : parts) {
      const uint64_t rows = std::min<uint64_t>(part.source().rows, memory.cue_rows());
      SDM_ASSIGN_OR_RETURN(const client::RealRows cue,
                           part.source().read(part.source().rows - rows, rows));
      v1::PredictSequenceResponse whole;
      std::optional<double> distance;
      const auto write = [&](const v1::PredictSequenceResponse& next) {
        if (!distance) distance = next.distances(0);
        if (show) whole.MergeFrom(next);
        return show && !out_path ? absl::OkStatus() : writer.Write(part.index, next);
      };
      SDM_RETURN_IF_ERROR(opened.first.Predict(
          cue, steps, write, {interval, file.survey->recordings(part.index).clock()}));
      if (show) Draw(part, cue, whole, charts);
      farthest = std::max(farthest, distance.value_or(0));
      if (distance > 0) shortest = std::min(shortest, rows);
    }
    if (!session.json) NoteWeakCues(memory, farthest, shortest);
    SDM_RETURN_IF_ERROR(writer.Commit());
    if (show && parts.size() * memory.config().columns_size() > kMostCharts) {
      Note(absl::StrCat("only the first ", kMostCharts, " charts are drawn"));
    }
    return show ? Print(absl::StrJoin(charts, "\n")) : absl::OkStatus();
  }
};

struct Score {
  MemoryAndFile input;
  uint32_t steps = 1;

  void Declare(CLI::App& command) {
    command.add_option("--steps", steps, "How far ahead to predict each row; 1 by default")
        ->transform(WholeNumber(1, 1000))
        ->type_name("N");
    input.Declare(command, "The trajectory to predict");
  }

  absl::Status Run(const Session& session) {
    SDM_ASSIGN_OR_RETURN(const auto opened, input.Open(session, v1::SURVEY_PURPOSE_UNSPECIFIED));
    const auto& [memory, file] = opened;
    std::vector<Part> parts;
    AddParts(file, parts);
    SDM_RETURN_IF_ERROR(
        KeepLongEnough(parts, memory.description().config().history() + steps, "a score"));
    ProgressLine progress("rows scored");
    SDM_ASSIGN_OR_RETURN(const v1::ScoreSequenceResponse score,
                         memory.Score(SourcesOf(parts), steps, progress.callback()));
    progress.Clear();
    Report::List columns;
    for (const v1::ScoreSequenceResponse::Column& column : score.columns()) {
      columns.emplace_back(
          Report().Add("name", {}).Add("rmse", {}).Add("nmse", {}).AddFields(column));
    }
    return session.Show(
        Report().Add("steps", steps).Add("nmse", {}).AddFields(score).Add("columns", columns));
  }
};

}  // namespace

void AddSequenceCommands(CommandLine& commands) {
  AddRealKinds(commands.session());
  CLI::App& group = commands.AddGroup("sequence", "Learn and continue trajectories");
  commands.Add<Learn>(
      {"learn",
       "Learn recordings, and create the memory on first use",
       {"sdm sequence learn gait walk.csv run.csv",
        "sdm sequence learn curve curve.csv --model paper --temperature 0.5:0.01 --passes 40",
        "tracker | sdm sequence learn hand - --recording left"}},
      &group);
  commands.Add<Predict>({"predict",
                         "Continue a trajectory, as CSV with the same header",
                         {"sdm sequence predict gait start.csv --steps 300",
                          "sdm sequence predict gait walk.csv --steps 60 --interval 80 --show",
                          "head -5 walk.csv | sdm sequence predict gait - --steps 300"}},
                        &group);
  commands.Add<Score>({"score",
                       "Measure the error of predictions along a trajectory, without learning it",
                       {"sdm sequence score gait other-walk.csv --steps 12"}},
                      &group);
}

}  // namespace sdm::cli
