#include "client/cli/sequence/learn_job.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/output/progress_line.h"
#include "common/status_macros.h"

namespace sdm::cli {

using client::Connection;
using client::RealRows;
using client::SequenceMemory;

void FileOptions::Follow(const SequenceMemory& memory) {
  const v1::SequenceConfig& config = memory.description().config();
  choice.coordinates.assign(config.columns().begin(), config.columns().end());
  table.usual_decimal_comma = config.decimal_comma();
  table.units.clear();
  for (int i = 0; i < config.columns_size(); ++i) {
    table.units.emplace_back(config.columns(i), i < config.units_size() ? config.units(i) : "");
  }
  time_step = config.time_step();
}

void FileOptions::Follow(const TrajectoryFile& first) {
  choice.coordinates = first.CoordinateNames();
  table.usual_decimal_comma = first.has_decimal_comma();
  for (const size_t column : first.roles().coordinates) {
    table.units.emplace_back(first.columns()[column].name, first.columns()[column].unit);
  }
  time_step = first.pace().is_regular() ? first.pace().usual() : 0;
}

absl::StatusOr<TrajectoryFile> FileOptions::Open(const std::string& path) const {
  SDM_ASSIGN_OR_RETURN(TrajectoryFile file, TrajectoryFile::Open(path, table, choice));
  for (const std::string& note : file.notes()) Note(note);
  SDM_RETURN_IF_ERROR(file.RequireStep(time_step));
  return file;
}

v1::ContinuousModel LearnJob::Model() const {
  return model == "paper" ? v1::CONTINUOUS_MODEL_PAPER : v1::CONTINUOUS_MODEL_LINEAR;
}

v1::SequenceConfig LearnJob::Config() const {
  v1::SequenceConfig config;
  config.mutable_columns()->Add(files.choice.coordinates.begin(), files.choice.coordinates.end());
  config.set_history(history.value_or(0));
  config.set_time_step(files.time_step);
  config.set_decimal_comma(files.table.usual_decimal_comma);
  for (const auto& [column, unit] : files.table.units) config.add_units(unit);
  if (std::ranges::all_of(config.units(), &std::string::empty)) config.clear_units();
  v1::ContinuousSettings& settings = *config.mutable_settings();
  settings.set_model(Model());
  settings.set_locations(locations.value_or(0));
  settings.set_seed(seed.value_or(0));
  if (gain) settings.set_gain(*gain);
  return config;
}

absl::Status LearnJob::CheckFlagsFit(const v1::SequenceConfig& config) const {
  const v1::ContinuousSettings& settings = config.settings();
  const std::vector<std::string>& columns = files.choice.coordinates;
  for (const auto& [flag, differs] :
       {std::pair("--history", history && *history != config.history()),
        {"--locations", locations && *locations != settings.locations()},
        {"--model", model && Model() != settings.model()},
        {"--seed",
         seed && *seed != settings.seed() && settings.model() == v1::CONTINUOUS_MODEL_PAPER},
        {"--gain", gain && *gain != settings.gain()},
        {"--columns", !columns.empty() &&
                          !std::ranges::is_permutation(columns, config.columns(), SameLoosely)}}) {
    if (!differs) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("'", name, "' exists with another ", flag, " (see `sdm stats ", name,
                     "`); leave the flag out, or learn under a new name"));
  }
  return absl::OkStatus();
}

// Checks the files against a dry run first, so that a bad one leaves no empty memory behind.
absl::StatusOr<SequenceMemory> LearnJob::Create(const Connection& connection,
                                                const std::vector<TrajectoryFile>& opened) const {
  if (model != "paper" && (options.temperature || gain)) {
    return MisuseError("--temperature and --gain need --model paper");
  }
  v1::CreateSequenceMemoryRequest dry_run;
  dry_run.set_name(name);
  *dry_run.mutable_config() = Config();
  dry_run.set_validate_only(true);
  v1::CreateSequenceMemoryResponse plan;
  absl::Status status = connection.Call(dry_run, plan);
  if (status.ok()) status = CheckLengths(opened, plan.sequence_memory().config());
  auto created = status.ok() ? SequenceMemory::Create(connection, name, Config()) : status;
  if (!absl::IsAlreadyExists(created.status())) return created;

  SDM_ASSIGN_OR_RETURN(SequenceMemory rival, SequenceMemory::Open(connection, name));
  SDM_RETURN_IF_ERROR(CheckFlagsFit(rival.description().config()));
  if (!std::ranges::equal(rival.description().config().columns(), files.choice.coordinates)) {
    return created;
  }
  for (const TrajectoryFile& file : opened) {
    SDM_RETURN_IF_ERROR(file.RequireStep(rival.description().config().time_step()));
  }
  return rival;
}

absl::Status LearnJob::CheckLengths(const std::vector<TrajectoryFile>& opened,
                                    const v1::SequenceConfig& config) const {
  if (!recording.empty()) return absl::OkStatus();
  const std::string purpose = absl::StrCat("learning with --history ", config.history());
  for (const TrajectoryFile& file : opened) {
    for (const TrajectoryFile::Recording& part : file.recordings()) {
      SDM_RETURN_IF_ERROR(file.RequireRows(part, config.history() + 1, purpose));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> LearnJob::Feed(const SequenceMemory& memory, TrajectoryFile& file) const {
  client::Load load = file.live() ? client::Load::Live() : client::Load(options.request_id);
  for (bool more = true; more;) {
    bool continues = file.continues();
    for (const TrajectoryFile::Recording& part : file.recordings()) {
      if (!std::exchange(continues, false)) {
        SDM_RETURN_IF_ERROR(memory.Feed(recording, {}, load, /*end=*/true));
      }
      SDM_RETURN_IF_ERROR(memory.Feed(recording, part.rows, load));
    }
    const absl::StatusOr<bool> read = file.ReadMore();
    if (!read.ok()) {
      return absl::Status(read.status().code(), absl::StrCat(read.status().message(), "\n",
                                                             load.rows_done(), " rows went in"));
    }
    more = *read;
  }
  return load.rows_done();
}

absl::StatusOr<uint64_t> LearnJob::Send(const SequenceMemory& memory,
                                        const std::vector<TrajectoryFile>& opened) {
  SDM_RETURN_IF_ERROR(CheckLengths(opened, memory.description().config()));
  std::vector<RealRows> recordings;
  for (const TrajectoryFile& file : opened) {
    for (const TrajectoryFile::Recording& part : file.recordings()) {
      recordings.emplace_back(part.rows);
    }
  }
  options.request_id = client::Load(options.request_id).id();
  ExplainInterruption(options.request_id);
  ProgressLine progress("rows learned");
  options.progress = progress.callback();
  return memory.Learn(recordings, options);
}

absl::Status LearnJob::Run(const Session& session) {
  files.table.follow = !recording.empty();
  if (files.table.follow && paths.size() > 1) return MisuseError("--recording takes one FILE");
  if (std::ranges::count(paths, "-") > 1) return MisuseError("only one FILE can be -");
  SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
  absl::StatusOr<SequenceMemory> memory = SequenceMemory::Open(connection, name);
  if (memory.ok()) {
    SDM_RETURN_IF_ERROR(CheckFlagsFit(memory->description().config()));
    files.Follow(*memory);
  } else if (!absl::IsNotFound(memory.status())) {
    return memory.status();
  }
  std::vector<TrajectoryFile> opened;
  for (const std::string& path : paths) {
    SDM_ASSIGN_OR_RETURN(TrajectoryFile file, files.Open(path));
    if (file.live() && !options.request_id.empty()) {
      return MisuseError(
          "a pipe under --recording is sent as it arrives, and cannot be repeated; leave out "
          "--request-id, or name a file");
    }
    if (!memory.ok() && opened.empty()) files.Follow(file);
    opened.push_back(std::move(file));
  }
  if (!memory.ok()) memory = Create(connection, opened);
  SDM_RETURN_IF_ERROR(memory.status());
  SDM_ASSIGN_OR_RETURN(const uint64_t rows,
                       recording.empty() ? Send(*memory, opened) : Feed(*memory, opened[0]));

  SDM_ASSIGN_OR_RETURN(const v1::SequenceMemory described, memory->Stats());
  return session.Show(Report()
                          .Add("rows", rows / options.passes)
                          .Add("passes", options.passes)
                          .Add("columns", described.config().columns_size())
                          .Add("history", described.config().history())
                          .Add("locations_used", described.learned().locations_used()));
}

}  // namespace sdm::cli
