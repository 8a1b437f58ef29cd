#include "client/cli/table/learn_file.h"

#include "absl/strings/str_cat.h"
#include "client/cli/output/progress_line.h"
#include "client/cli/table/table_file.h"
#include "client/cli/table/table_reports.h"
#include "common/column_names.h"
#include "common/status_macros.h"
#include "sdm/table_memory.h"

namespace sdm::cli {
namespace {

using client::TableMemory;

// These settings are fixed, so a flag may only repeat them.
absl::Status CheckFlagsAgree(const LearnArguments& arguments, const v1::TableConfig& has) {
  const v1::TableConfig& wanted = arguments.wanted;
  for (const auto& [flag, differs] :
       {std::pair("--label",
                  !wanted.label().empty() && LooseName(wanted.label()) != LooseName(has.label())),
        {"--rule", wanted.rule() != v1::TABLE_RULE_UNSPECIFIED && wanted.rule() != has.rule()},
        {"--locations", wanted.has_locations() && wanted.locations() != has.locations()},
        {"--evolve or --no-evolve", wanted.has_evolve() && wanted.evolve() != has.evolve()},
        {"--seed", arguments.seed_given && wanted.seed() != has.seed()}}) {
    if (!differs) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        flag, " differs from what memory '", arguments.name, "' was created with; `sdm stats ",
        arguments.name, "` shows its settings. Leave the flag out, or learn under a new name"));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::LearnTableResponse> SendRows(TableFile& file,
                                                const v1::SurveyTableResponse& survey,
                                                const TableMemory& memory, client::Load load,
                                                bool by_key) {
  ExplainInterruption(load.id());
  ProgressLine progress("rows learned");
  v1::LearnTableResponse total;
  absl::Status sent;
  const absl::Status read = file.ReadAll([&](const client::TableRows& rows) {
    sent = by_key ? memory.Label(rows, load, total, survey.format())
                  : memory.Learn(rows, load, total, survey.format());
    progress.Update(load.rows_done(), survey.rows());
    return sent;
  });
  // The file was checked, so if it cannot be read it has changed since.
  SDM_RETURN_IF_ERROR(sent.ok() ? load.Record(read, 0) : read);
  return total;
}

}  // namespace

absl::Status LearnFile(const Session& session, const LearnArguments& arguments) {
  SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
  absl::StatusOr<TableMemory> memory = TableMemory::Open(connection, arguments.name);
  const bool is_new = absl::IsNotFound(memory.status());
  v1::SurveyTableRequest request;
  if (is_new) {
    if (arguments.wanted.label().empty()) {
      return MisuseError("a new memory needs --label COLUMN, the column to predict");
    }
    *request.mutable_config() = arguments.wanted;
  } else {
    SDM_RETURN_IF_ERROR(memory.status());
    SDM_RETURN_IF_ERROR(CheckFlagsAgree(arguments, memory->description().config()));
    request.set_name(arguments.name);
    request.set_memory_id(memory->description().memory().id());
  }

  SDM_ASSIGN_OR_RETURN(TableFile file,
                       TableFile::Open(connection, arguments.path, arguments.file_options));
  file.Describe(request);
  request.mutable_format()->set_require_all_columns(!arguments.allow_absent_columns);
  SDM_ASSIGN_OR_RETURN(const v1::SurveyTableResponse survey, file.Survey(connection, request));
  if (survey.labelled_rows() == 0) {
    return absl::InvalidArgumentError(file.name() + " has no row with a label");
  }
  if (is_new) memory = TableMemory::Create(connection, arguments.name, survey.config());
  SDM_RETURN_IF_ERROR(memory.status());

  SDM_ASSIGN_OR_RETURN(
      const v1::LearnTableResponse learned,
      SendRows(file, survey, *memory, client::Load(arguments.request_id), /*by_key=*/false));
  file.ShowNotes(learned.notes());
  SDM_ASSIGN_OR_RETURN(const v1::TableMemory after, memory->Stats());
  NoteHowItLearned(learned, after, is_new);
  return session.Show(LearningReport(learned, after, is_new));
}

absl::Status LabelFile(const Session& session, const LearnArguments& arguments) {
  SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
  SDM_ASSIGN_OR_RETURN(const TableMemory memory, TableMemory::Open(connection, arguments.name));
  SDM_ASSIGN_OR_RETURN(TableFile file,
                       TableFile::Open(connection, arguments.path, arguments.file_options));
  v1::SurveyTableRequest request;
  request.set_name(arguments.name);
  request.set_memory_id(memory.description().memory().id());
  request.set_purpose(v1::SURVEY_PURPOSE_LABEL);
  file.Describe(request);
  SDM_ASSIGN_OR_RETURN(const v1::SurveyTableResponse survey, file.Survey(connection, request));
  SDM_ASSIGN_OR_RETURN(
      const v1::LearnTableResponse learned,
      SendRows(file, survey, memory, client::Load(arguments.request_id), /*by_key=*/true));
  file.ShowNotes(learned.notes());
  SDM_ASSIGN_OR_RETURN(const v1::TableMemory after, memory.Stats());
  NoteHowItLearned(learned, after, /*is_new=*/false);
  return session.Show(LearningReport(learned, after, /*is_new=*/false)
                          .Add("unknown_keys", learned.unknown_keys())
                          .Add("remembered_rows", after.remembered_rows()));
}

}  // namespace sdm::cli
