#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/output_file.h"

namespace sdm::cli {

// Writes comma-separated rows, cell by cell. The caller flushes and commits the file.
class CsvWriter {
 public:
  // `file` must outlive the writer.
  explicit CsvWriter(OutputFile& file) : file_(file), to_terminal_(file.is_terminal()) {}

  // Text that a spreadsheet would run as a formula gets an apostrophe in front. Text that is a
  // plain number, such as the label "-1", stays as it is. A terminal gets no control characters.
  CsvWriter& Text(absl::string_view text);
  // With the fewest digits that read back as the same number; NaN as a missing cell.
  CsvWriter& Number(double number);
  CsvWriter& Number(double number, int significant_digits);
  CsvWriter& Missing() { return Append(""); }
  absl::Status EndRow();

 private:
  CsvWriter& Append(absl::string_view cell);

  OutputFile& file_;
  bool to_terminal_;
  std::string line_;  // Each cell with a comma after it.
};

}  // namespace sdm::cli
