#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/csv/layout.h"
#include "client/cli/csv/record_reader.h"
#include "client/cli/csv/table_options.h"
#include "client/cli/files/input_file.h"

namespace sdm::cli {

// How long a live stream is watched for its layout, and then again for its types.
inline constexpr std::chrono::milliseconds kLiveWait{200};

// The data rows of a table file, as text, as often as needed.
class RowSource {
 public:
  static absl::StatusOr<std::unique_ptr<RowSource>> Open(std::unique_ptr<InputFile> file,
                                                         TableOptions options,
                                                         CellKinds::Classify classify);

  InputFile& file() const { return *file_; }
  const TableOptions& options() const { return options_; }
  const Layout& layout() const { return layout_; }
  // Whether rows are taken as they arrive.
  bool live() const { return options_.follow && file_->is_stream(); }

  // Reads the next row, with one cell a column. False at the end of the file.
  absl::StatusOr<bool> Next(Record& record);
  // Whether Next would return by `deadline`.
  bool AwaitRow(RecordReader::Clock::time_point deadline);
  // Goes back to the first row. See InputFile::Rewind for `last`.
  absl::Status Restart(bool last);
  // The rows of totals that the file ends with. Next has left them out.
  const std::vector<uint64_t>& totals_lines() const { return totals_lines_; }

 private:
  RowSource(std::unique_ptr<InputFile> file, TableOptions options, CellKinds kinds);
  absl::StatusOr<absl::string_view> PeekStart();
  absl::StatusOr<bool> ReadRow(Record& record);
  absl::StatusOr<bool> MayBeTotals(const Record& record);
  bool IsData(const Record& record) const;

  std::unique_ptr<InputFile> file_;
  TableOptions options_;
  CellKinds kinds_;
  Layout layout_;
  std::vector<uint64_t> totals_lines_;

  // Of the present pass.
  std::optional<RecordReader> records_;
  uint64_t rows_ = 0;
  std::set<std::string> totals_labels_;  // One that comes twice is a category.
  std::deque<Record> ahead_;             // Read to see whether the file ends with totals.
};

}  // namespace sdm::cli
