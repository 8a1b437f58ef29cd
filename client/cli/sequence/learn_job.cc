#include "client/cli/sequence/learn_job.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/printable.h"
#include "client/cli/output/progress_line.h"
#include "common/column_names.h"
#include "common/status_macros.h"

namespace sdm::cli {

using client::Connection;
using client::SequenceMemory;

v1::SurveySequenceRequest FileOptions::Request(const TableFile& file,
                                               const SequenceMemory* memory) const {
  v1::SurveySequenceRequest request;
  if (memory != nullptr) {
    request.set_name(memory->description().memory().name());
    request.set_memory_id(memory->description().memory().id());
  }
  request.mutable_split()->Add(split.begin(), split.end());
  file.Describe(request);
  return request;
}

v1::ContinuousModel LearnJob::Model() const {
  return model == "paper" ? v1::CONTINUOUS_MODEL_PAPER : v1::CONTINUOUS_MODEL_LINEAR;
}

v1::SequenceConfig LearnJob::Config() const {
  v1::SequenceConfig config;
  config.mutable_columns()->Add(columns.begin(), columns.end());
  config.set_history(history.value_or(0));
  v1::ContinuousSettings& settings = *config.mutable_settings();
  settings.set_model(Model());
  settings.set_locations(locations.value_or(0));
  settings.set_seed(seed.value_or(0));
  if (gain) settings.set_gain(*gain);
  return config;
}

absl::Status LearnJob::CheckFlagsFit(const v1::SequenceConfig& config) const {
  const v1::ContinuousSettings& settings = config.settings();
  for (const auto& [flag, differs] :
       {std::pair("--history", history && *history != config.history()),
        {"--locations", locations && *locations != settings.locations()},
        {"--model", model && Model() != settings.model()},
        {"--seed",
         seed && *seed != settings.seed() && settings.model() == v1::CONTINUOUS_MODEL_PAPER},
        {"--gain", gain && *gain != settings.gain()},
        {"--columns",
         !columns.empty() &&
             !std::ranges::is_permutation(columns, config.columns(), {}, LooseName, LooseName)}}) {
    if (!differs) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("'", name, "' exists with another ", flag, " (see `sdm stats ", name,
                     "`); leave the flag out, or learn under a new name"));
  }
  return absl::OkStatus();
}

// A dry run, which fills in the history.
absl::StatusOr<v1::SequenceConfig> LearnJob::Plan(const Connection& connection,
                                                  const v1::SequenceConfig& config) const {
  v1::CreateSequenceMemoryRequest dry_run;
  dry_run.set_name(name);
  *dry_run.mutable_config() = config;
  dry_run.set_validate_only(true);
  v1::CreateSequenceMemoryResponse plan;
  absl::Status status = connection.Call(dry_run, plan);
  if (status.ok()) return plan.sequence_memory().config();
  if (!absl::IsAlreadyExists(status)) return status;
  SDM_ASSIGN_OR_RETURN(const SequenceMemory existing, SequenceMemory::Open(connection, name));
  return existing.description().config();
}

// Another command may have created the memory meanwhile, from files like ours.
absl::StatusOr<SequenceMemory> LearnJob::Create(const Connection& connection,
                                                const v1::SequenceConfig& config) const {
  absl::StatusOr<SequenceMemory> created = SequenceMemory::Create(connection, name, config);
  if (!absl::IsAlreadyExists(created.status())) return created;
  SDM_ASSIGN_OR_RETURN(SequenceMemory existing, SequenceMemory::Open(connection, name));
  const v1::SequenceConfig& has = existing.description().config();
  SDM_RETURN_IF_ERROR(CheckFlagsFit(has));
  const bool is_alike = std::ranges::equal(has.columns(), config.columns()) &&
                        std::ranges::equal(has.units(), config.units()) &&
                        std::abs(has.time_step() - config.time_step()) <= has.time_step() / 100;
  if (!is_alike) return created;
  return existing;
}

// Series that run side by side are each a live recording of their own.
std::string LearnJob::LiveName(const v1::ColumnRoles& roles,
                               const std::vector<std::string>& series) const {
  return roles.interleaved() ? absl::StrCat(recording, "/", absl::StrJoin(series, "/")) : recording;
}

absl::StatusOr<uint64_t> LearnJob::Feed(const SequenceMemory& memory,
                                        const std::vector<Part>& parts) const {
  client::Load load(options.request_id);
  std::string last_name;
  for (const Part& part : parts) {
    const std::string live_name =
        LiveName(part.file->survey->roles(), part.file->series_cells[part.index]);
    if (std::exchange(last_name, live_name) == live_name) {
      SDM_RETURN_IF_ERROR(memory.Feed(live_name, client::RealRows(), load, /*end=*/true));
    }
    SDM_RETURN_IF_ERROR(memory.Feed(live_name, part.source(), load));
  }
  return load.rows_done();
}

absl::StatusOr<uint64_t> LearnJob::Follow(const Connection& connection,
                                          const SequenceMemory& memory, TableFile& file,
                                          v1::SurveySequenceResponse survey) const {
  client::Load load = client::Load::Live();
  v1::SurveySequenceRequest request = files.Request(file, &memory);
  *request.mutable_format() = survey.format();
  const size_t width = survey.roles().coordinates_size();
  absl::Status sent;
  const absl::Status read = file.ReadAll([&](client::TableRows& batch) {
    *request.mutable_roles() = survey.roles();
    auto next = client::Survey(connection, request, [&](auto consume) { return consume(batch); });
    SDM_RETURN_IF_ERROR(client::CountingFrom(load.rows_done(), next.status()));
    survey = *std::move(next);
    SDM_ASSIGN_OR_RETURN(const v1::ParseSequenceResponse parsed, Parse(connection, survey, batch));
    bool continues = survey.continues();
    for (const v1::Recording& part : survey.recordings()) {
      const std::string live_name =
          LiveName(survey.roles(), SeriesCells(survey.roles(), batch, part.named_row()));
      if (!std::exchange(continues, false) && !survey.roles().interleaved()) {
        SDM_RETURN_IF_ERROR(sent = memory.Feed(live_name, client::RealRows(), load, /*end=*/true));
      }
      std::vector<double> rows;
      for (int run = 0; run < part.runs_size(); run += 3) {
        for (int64_t i = 0; i < part.runs(run + 1); ++i) {
          const auto row =
              parsed.rows().begin() + (part.runs(run) + i * part.runs(run + 2)) * width;
          rows.insert(rows.end(), row, row + width);
        }
      }
      SDM_RETURN_IF_ERROR(sent = memory.Feed(live_name, rows, load));
    }
    return absl::OkStatus();
  });
  SDM_RETURN_IF_ERROR(sent.ok() ? load.Record(read, 0) : read);
  return load.rows_done();
}

absl::StatusOr<uint64_t> LearnJob::Send(const SequenceMemory& memory,
                                        const std::vector<Part>& parts) {
  const client::Load load(options.request_id);
  options.request_id = load.sent_id();
  ExplainInterruption(load.id());
  ProgressLine progress("rows learned");
  options.progress = progress.callback();
  return memory.Learn(SourcesOf(parts), options);
}

absl::Status LearnJob::Show(const Session& session, const SequenceMemory& memory,
                            uint64_t rows) const {
  SDM_ASSIGN_OR_RETURN(const v1::SequenceMemory described, memory.Stats());
  uint32_t chosen = 0;
  std::set<uint32_t> seasons;
  for (const v1::ColumnChoice& choice : described.choices()) {
    chosen = std::max(chosen, choice.history());
    seasons.insert(choice.seasons().begin(), choice.seasons().end());
  }
  Report report;
  report.Add("rows", rows / options.passes)
      .Add("passes", options.passes)
      .Add("columns", described.config().columns_size())
      .Add("history", described.config().history())
      .Add("locations_used", described.learned().locations_used());
  if (described.config().chooses_history()) report.Add("chosen_history", chosen);
  if (!seasons.empty()) report.Add("seasons", Report::List(seasons.begin(), seasons.end()));
  return session.Show(report);
}

absl::Status LearnJob::Run(const Session& session) {
  files.table.follow = !recording.empty();
  if (files.table.follow && paths.size() > 1) return MisuseError("--recording takes one FILE");
  // The server would refuse the name only once the memory has been created.
  if (recording.size() > 128 || !IsUtf8(recording)) {
    return MisuseError("--recording takes a name of at most 128 bytes of UTF-8");
  }
  if (std::ranges::count(paths, "-") > 1) return MisuseError("only one FILE can be -");
  SDM_ASSIGN_OR_RETURN(const Connection connection, session.Connect());
  absl::StatusOr<SequenceMemory> memory = SequenceMemory::Open(connection, name);
  const bool is_new = absl::IsNotFound(memory.status());
  if (!is_new) {
    SDM_RETURN_IF_ERROR(memory.status());
    SDM_RETURN_IF_ERROR(CheckFlagsFit(memory->description().config()));
  } else if (model != "paper" && (options.temperature || gain)) {
    return MisuseError("--temperature and --gain need --model paper");
  }

  v1::SequenceConfig config = Config();
  RowStore store;
  std::deque<Trajectories> read;
  std::vector<Part> parts;
  for (const std::string& path : paths) {
    SDM_ASSIGN_OR_RETURN(TableFile file, TableFile::Open(connection, path, files.table));
    if (file.live() && !options.request_id.empty()) {
      return MisuseError(
          "a pipe under --recording is sent as it arrives, and cannot be repeated; leave out "
          "--request-id, or name a file");
    }
    v1::SurveySequenceRequest request = files.Request(file, is_new ? nullptr : &*memory);
    if (is_new) *request.mutable_config() = config;
    request.set_config_is_settled(!read.empty());
    SDM_ASSIGN_OR_RETURN(v1::SurveySequenceResponse survey, file.Survey(connection, request));
    config = survey.config();
    if (file.live()) {
      if (is_new) memory = Create(connection, config);
      SDM_RETURN_IF_ERROR(memory.status());
      SDM_ASSIGN_OR_RETURN(const uint64_t rows,
                           Follow(connection, *memory, file, std::move(survey)));
      return Show(session, *memory, rows);
    }
    SDM_ASSIGN_OR_RETURN(read.emplace_back(),
                         Trajectories::Read(connection, file, std::move(survey), store));
    AddParts(read.back(), parts);
  }
  // Before the memory is created, so that a bad file leaves no empty one behind.
  if (recording.empty()) {
    SDM_ASSIGN_OR_RETURN(const v1::SequenceConfig full, is_new ? Plan(connection, config) : config);
    SDM_RETURN_IF_ERROR(KeepLongEnough(parts, full.history() + 1,
                                       absl::StrCat("learning with --history ", full.history())));
  }
  if (is_new) memory = Create(connection, config);
  SDM_RETURN_IF_ERROR(memory.status());
  SDM_ASSIGN_OR_RETURN(const uint64_t rows,
                       recording.empty() ? Send(*memory, parts) : Feed(*memory, parts));
  return Show(session, *memory, rows);
}

}  // namespace sdm::cli
