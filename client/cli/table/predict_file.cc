#include "client/cli/table/predict_file.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "client/cli/csv/csv_writer.h"
#include "client/cli/output/progress_line.h"
#include "client/cli/table/table_file.h"
#include "common/status_macros.h"
#include "common/text_cells.h"
#include "sdm/table_memory.h"

namespace sdm::cli {
namespace {

// Writes predictions as CSV, or as one JSON object with a list of rows, as they arrive.
class PredictionWriter {
 public:
  PredictionWriter(OutputFile& file, bool json, const v1::TableMemory& memory,
                   std::vector<std::string> kept_names)
      : file_(file),
        csv_(file),
        json_(json),
        classes_(memory.classes().begin(), memory.classes().end()),
        kept_names_(std::move(kept_names)) {}

  absl::Status Begin() {
    if (json_) return file_.Write("{\"rows\":[");
    csv_.Text("prediction");
    if (classes_.empty()) {
      csv_.Text("low").Text("high");
    } else {
      csv_.Text("probability");
    }
    for (const std::string& name : classes_) csv_.Text("p_" + name);
    csv_.Text("evidence_rows").Text("unfamiliar_cells");
    for (const std::string& name : kept_names_) csv_.Text(name);
    return csv_.EndRow();
  }

  // `kept` has the kept cells, row by row.
  absl::Status Write(const v1::PredictTableResponse& reply, std::span<const std::string> kept) {
    // Classes are only ever added, unless the label turns out to be a number.
    if (reply.classes().empty() != classes_.empty()) {
      return absl::AbortedError("the memory's label changed its type meanwhile; try again");
    }
    for (int row = 0; row < reply.evidence_rows_size(); ++row, ++rows_) {
      const auto cells = kept.subspan(row * kept_names_.size(), kept_names_.size());
      SDM_RETURN_IF_ERROR(json_ ? WriteJson(reply, row, cells) : WriteCsv(reply, row, cells));
    }
    return file_.Flush();
  }

  absl::Status End() {
    if (json_) SDM_RETURN_IF_ERROR(file_.Write("]}\n"));
    return file_.Commit();
  }

  uint64_t rows() const { return rows_; }

 private:
  static double Probability(const v1::PredictTableResponse& reply, int row, size_t index) {
    return reply.probabilities(row * reply.classes_size() + static_cast<int>(index));
  }

  static double Margin(const v1::PredictTableResponse& reply, int row) {
    return reply.margins_size() == reply.numbers_size() ? reply.margins(row) : reply.margin();
  }

  absl::Status WriteCsv(const v1::PredictTableResponse& reply, int row,
                        std::span<const std::string> kept) {
    constexpr int kProbabilityDigits = 6;
    constexpr int kNumberDigits = 12;
    if (!classes_.empty()) {
      const uint32_t best = reply.class_indexes(row);
      csv_.Text(reply.classes(best)).Number(Probability(reply, row, best), kProbabilityDigits);
      for (size_t i = 0; i < classes_.size(); ++i) {
        csv_.Number(Probability(reply, row, i), kProbabilityDigits);
      }
    } else if (const double number = reply.numbers(row); reply.has_margin()) {
      csv_.Number(number, kNumberDigits)
          .Number(number - Margin(reply, row), kNumberDigits)
          .Number(number + Margin(reply, row), kNumberDigits);
    } else {
      csv_.Number(number, kNumberDigits).Missing().Missing();
    }
    csv_.Number(std::round(reply.evidence_rows(row))).Number(reply.unfamiliar_cells(row));
    for (const std::string& cell : kept) csv_.Text(cell);
    return csv_.EndRow();
  }

  absl::Status WriteJson(const v1::PredictTableResponse& reply, int row,
                         std::span<const std::string> kept) {
    Report report;
    if (!classes_.empty()) {
      Report probabilities;
      for (int i = 0; i < reply.classes_size(); ++i) {
        probabilities.Add(reply.classes(i), Probability(reply, row, i));
      }
      const uint32_t best = reply.class_indexes(row);
      report.Add("prediction", reply.classes(best))
          .Add("probability", Probability(reply, row, best))
          .Add("probabilities", probabilities);
    } else {
      const double number = reply.numbers(row);
      report.Add("prediction", number);
      if (reply.has_margin()) {
        report.Add("low", number - Margin(reply, row)).Add("high", number + Margin(reply, row));
      }
    }
    report.Add("evidence_rows", std::round(double{reply.evidence_rows(row)}))
        .Add("unfamiliar_cells", reply.unfamiliar_cells(row));
    Report cells;
    for (size_t i = 0; i < kept.size(); ++i) cells.Add(kept_names_[i], kept[i]);
    if (!kept.empty()) report.Add("kept", cells);
    return file_.Write(absl::StrCat(rows_ > 0 ? "," : "", report.Json()));
  }

  OutputFile& file_;
  CsvWriter csv_;
  bool json_;
  std::vector<std::string> classes_;  // Those of the header. None for a number.
  std::vector<std::string> kept_names_;
  uint64_t rows_ = 0;
};

}  // namespace

absl::Status PredictFile(const Session& session, const PredictArguments& arguments) {
  SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
  SDM_ASSIGN_OR_RETURN(const auto memory, client::TableMemory::Open(connection, arguments.name));
  if (memory.description().rows() == 0) {
    return absl::FailedPreconditionError("the memory has learned no row yet; let it learn first");
  }
  TableOptions options = arguments.file_options;
  options.follow = true;
  options.format.set_require_all_columns(!arguments.allow_absent_columns);
  options.format.set_skip_unknown_columns(true);
  SDM_ASSIGN_OR_RETURN(TableFile input, TableFile::Open(connection, arguments.path, options));
  v1::SurveyTableRequest request;
  request.set_name(arguments.name);
  request.set_memory_id(memory.description().memory().id());
  request.set_purpose(v1::SURVEY_PURPOSE_PREDICT);
  const std::string& key = options.format.key();
  std::vector<std::string> kept_names = arguments.kept_columns;
  if (!key.empty() && std::ranges::count(kept_names, key) == 0) kept_names.push_back(key);
  request.mutable_kept()->Add(kept_names.begin(), kept_names.end());
  input.Describe(request);
  SDM_ASSIGN_OR_RETURN(const v1::SurveyTableResponse survey, input.Survey(connection, request));

  SDM_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(arguments.out_path));
  PredictionWriter writer(*file, session.json, memory.description(), kept_names);
  SDM_RETURN_IF_ERROR(writer.Begin());
  ProgressLine progress("rows predicted");
  client::Load load = client::Load::Live();
  uint64_t repeated_keys = 0;
  const auto answer = [&](client::TableRows& batch) {
    const absl::StatusOr<v1::PredictTableResponse> reply =
        key.empty() ? memory.Predict(batch, survey.format())
                    : memory.Remember(batch, load, survey.format());
    SDM_RETURN_IF_ERROR(client::CountingFrom(writer.rows(), reply.status()));
    std::vector<std::string> kept;
    for (int row = 0; row < reply->evidence_rows_size(); ++row) {
      for (const uint32_t column : survey.kept()) kept.emplace_back(TextAt(batch[column], row));
    }
    progress.Clear();
    if (repeated_keys == 0) input.ShowNotes(reply->notes());
    repeated_keys += reply->repeated_keys();
    SDM_RETURN_IF_ERROR(writer.Write(*reply, kept));
    progress.Update(writer.rows(), input.live() ? 0 : survey.rows());
    return absl::OkStatus();
  };
  SDM_RETURN_IF_ERROR(input.ReadAll(answer));
  if (repeated_keys > 0) Note(absl::StrCat("repeated keys: ", repeated_keys));
  return writer.End();
}

}  // namespace sdm::cli
