#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/csv/row_source.h"
#include "client/cli/csv/table.h"
#include "client/cli/files/input_file.h"

namespace sdm::cli {

// Whether two names differ only in letter case and in spaces, hyphens, underscores and dots.
bool SameLoosely(absl::string_view a, absl::string_view b);

// Streams a CSV or TSV file as rows of typed cells, in constant memory. See docs/files.md.
// Not thread-safe.
class TableReader {
 public:
  // Decides the layout and each column's type and spelling, and checks every row, so that a bad
  // file fails here, before the caller has acted on any of it. With `options.follow`, a pipe is
  // checked only as far as it has come. "-" is standard input.
  static absl::StatusOr<TableReader> Open(const std::string& path, TableOptions options = {});
  static absl::StatusOr<TableReader> Open(std::unique_ptr<InputFile> file, TableOptions options);

  // What to call the file in messages.
  const std::string& name() const { return source_->file().name(); }
  const std::vector<Column>& columns() const { return columns_; }
  // The column of that name, or else the one column that is loosely the same.
  std::optional<size_t> FindColumn(absl::string_view name) const;
  // The names in "A,B", or the whole of it if that is a column's name.
  std::vector<std::string> NamesIn(const std::string& list) const;
  // Whether the user said so, or the numbers show a decimal comma and none a point.
  bool has_decimal_comma() const;
  // Whether this is a pipe that is followed.
  bool live() const { return source_->live(); }
  // Unknown while a pipe is followed.
  std::optional<uint64_t> row_count() const { return row_count_; }
  // Decisions that the user should hear of, one sentence each.
  const std::vector<std::string>& notes() const { return notes_; }

  // Reads the next row, with one cell a column. False at the end. Reusing `row` saves allocations.
  absl::StatusOr<bool> Next(Row& row);
  // Whether Next would return without waiting for a pipe. If not, answer the rows read so far.
  bool RowIsReady();
  // Goes back to the first row. Fails on a pipe that is followed.
  absl::Status Rewind();

  // An error about one cell, in the form of the reader's own.
  absl::Status CellError(uint64_t line, size_t column, absl::string_view problem) const;

 private:
  explicit TableReader(std::unique_ptr<RowSource> source) : source_(std::move(source)) {}
  absl::Status NameColumns();
  // Reads the rows once to type the columns, and returns how many it read.
  absl::StatusOr<uint64_t> Survey();
  absl::Status Check(uint64_t rows);
  std::string MendFor(uint64_t line, size_t column, absl::string_view text) const;

  std::unique_ptr<RowSource> source_;
  std::vector<Column> columns_;
  std::vector<std::optional<CellType>> forced_types_;
  std::optional<uint64_t> row_count_;
  std::vector<std::string> notes_;
  Record record_;
};

}  // namespace sdm::cli
