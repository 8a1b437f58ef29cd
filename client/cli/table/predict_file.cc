#include "client/cli/table/predict_file.h"

#include <cmath>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/csv/csv_writer.h"
#include "client/cli/output/progress_line.h"
#include "client/cli/table/table_file.h"
#include "common/status_macros.h"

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
          .Number(number - reply.margin(), kNumberDigits)
          .Number(number + reply.margin(), kNumberDigits);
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
        report.Add("low", number - reply.margin()).Add("high", number + reply.margin());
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

absl::StatusOr<TableReader> OpenFile(const PredictArguments& arguments,
                                     const v1::TableConfig& config) {
  TableOptions options = arguments.file_options;
  options.follow = true;
  // The label and unknown columns are not read, and a column that has never had a value says
  // nothing, whatever its type.
  options.other_type = CellType::kText;
  return OpenTableFile(arguments.path, config, std::move(options));
}

}  // namespace

absl::Status PredictFile(const Session& session, const PredictArguments& arguments) {
  SDM_ASSIGN_OR_RETURN(const client::Connection connection, session.Connect());
  SDM_ASSIGN_OR_RETURN(const auto memory, client::TableMemory::Open(connection, arguments.name));
  if (memory.description().rows() == 0) {
    return absl::FailedPreconditionError("the memory has learned no row yet; let it learn first");
  }
  v1::TableConfig config = memory.description().config();
  for (v1::ColumnSpec& spec : *config.mutable_columns()) {
    if (spec.type() == v1::COLUMN_TYPE_UNSPECIFIED) spec.set_type(v1::COLUMN_TYPE_IGNORED);
  }
  SDM_ASSIGN_OR_RETURN(TableReader reader, OpenFile(arguments, config));
  RowBatcher batcher(reader);
  SDM_RETURN_IF_ERROR(batcher.SendColumns(config, arguments.allow_absent_columns));
  if (batcher.rows().empty()) {
    return absl::FailedPreconditionError("no column has had a value in the rows learned so far");
  }
  std::vector<size_t> kept_columns;
  for (const std::string& name : arguments.kept_columns) {
    SDM_ASSIGN_OR_RETURN(kept_columns.emplace_back(), RequireColumn(reader, name));
    config.add_columns()->set_name(name);
  }
  if (const auto unknown = batcher.UnknownColumns(config); !unknown.empty()) {
    Note(absl::StrCat("not used, since the memory has no such column: ",
                      absl::StrJoin(unknown, ", ")));
  }

  SDM_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(arguments.out_path));
  PredictionWriter writer(*file, session.json, memory.description(), arguments.kept_columns);
  SDM_RETURN_IF_ERROR(writer.Begin());
  ProgressLine progress("rows predicted");
  std::vector<std::string> kept;
  size_t kept_bytes = 0;
  Row row;
  for (bool found = true; found;) {
    constexpr size_t kMaxKeptBytes = 8 << 20;
    SDM_ASSIGN_OR_RETURN(found, reader.Next(row));
    if (found) {
      batcher.Add(row);
      for (const size_t i : kept_columns) kept_bytes += kept.emplace_back(row.cells[i].text).size();
      if (!batcher.full() && kept_bytes < kMaxKeptBytes && reader.RowIsReady()) continue;
    }
    if (batcher.empty()) continue;
    SDM_ASSIGN_OR_RETURN(const v1::PredictTableResponse reply, memory.Predict(batcher.rows()));
    progress.Clear();
    SDM_RETURN_IF_ERROR(writer.Write(reply, kept));
    progress.Update(writer.rows(), reader.row_count().value_or(0));
    batcher.Clear();
    kept.clear();
    kept_bytes = 0;
  }
  return writer.End();
}

}  // namespace sdm::cli
