#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/csv/row_source.h"
#include "common/status_macros.h"
#include "sdm/rows.h"

namespace sdm::cli {

// A table file as batches of cells for the server, in constant memory. Not thread-safe.
class TableFile {
 public:
  // Finds the delimiter and the header. "-" is standard input.
  static absl::StatusOr<TableFile> Open(const client::Connection& connection,
                                        const std::string& path, const TableOptions& options);

  const std::string& name() const { return source_->file().name(); }
  // Empty where a column has no name.
  const std::vector<std::string>& names() const { return source_->layout().names; }
  bool live() const { return source_->live(); }

  // Gives `request` the columns' names and the format.
  template <typename Request>
  void Describe(Request& request) const {
    for (const std::string& column : names()) request.add_columns()->set_name(column);
    *request.mutable_format() = source_->options().format;
    request.mutable_format()->set_semicolons(source_->layout().delimiter == ';');
  }

  // Has the server check the file or, of a live pipe, the rows of its first moments. Prints the
  // notes.
  template <typename Request>
  auto Survey(const client::Connection& connection, const Request& first) {
    auto survey = client::Survey(connection, first, [this](client::BatchConsumer consume) {
      return ReadBatches(consume, /*is_last=*/false);
    });
    if (!survey.ok()) return decltype(survey)(Locate(survey.status()));
    ShowNotes(survey->notes());
    return survey;
  }

  // Reads all the rows for the last time. A pipe's are given as they come, and `consume` runs on
  // another thread, for one batch at a time. An error of `consume` that counts rows from the start
  // of the file is given its line.
  absl::Status ReadAll(client::BatchConsumer consume);

  // Has the file's name, and a line for any row.
  std::string Locate(absl::string_view text);
  void ShowNotes(const google::protobuf::RepeatedPtrField<v1::Note>& notes);
  // The first line that has no value in a file of one column, or 0.
  uint64_t first_gap() const { return first_gap_; }

 private:
  explicit TableFile(std::unique_ptr<RowSource> source) : source_(std::move(source)) {}

  absl::Status ReadBatches(client::BatchConsumer consume, bool is_last);
  absl::Status Locate(const absl::Status& status);
  std::optional<uint64_t> LineOf(uint64_t row);

  std::unique_ptr<RowSource> source_;
  std::optional<uint64_t> surveyed_rows_;  // Of a live pipe.
  bool has_noted_totals_ = false;
  uint64_t first_gap_ = 0;
  // Those of the latest batch, before which `first_row_` rows have come.
  std::vector<uint64_t> lines_;
  uint64_t first_row_ = 0;
};

}  // namespace sdm::cli
