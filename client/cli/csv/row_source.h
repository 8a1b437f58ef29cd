#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/csv/layout.h"
#include "client/cli/csv/record_reader.h"
#include "client/cli/csv/table.h"
#include "client/cli/files/input_file.h"

namespace sdm::cli {

// How long a live stream is watched for its layout, and then again for its types.
inline constexpr std::chrono::milliseconds kLiveWait{200};

// The data rows of a table file, as text, as often as needed.
class RowSource {
 public:
  static absl::StatusOr<std::unique_ptr<RowSource>> Open(std::unique_ptr<InputFile> file,
                                                         TableOptions options);

  InputFile& file() const { return *file_; }
  const TableOptions& options() const { return options_; }
  const Layout& layout() const { return layout_; }
  // Whether rows are taken as they arrive.
  bool live() const { return options_.follow && file_->is_stream(); }

  // Reads the next row, with one cell a column. False at the end of the file.
  absl::StatusOr<bool> Next(Record& record);
  // Goes back to the first row. See InputFile::Rewind for `last`.
  absl::Status Restart(bool last);
  // Leaves `line` out from now on.
  void Skip(uint64_t line) { options_.skip_lines.push_back(line); }

 private:
  RowSource(std::unique_ptr<InputFile> file, TableOptions options);
  absl::StatusOr<absl::string_view> PeekStart();
  bool IsData(const Record& record) const;

  std::unique_ptr<InputFile> file_;
  TableOptions options_;
  Layout layout_;
  std::optional<RecordReader> records_;
};

}  // namespace sdm::cli
