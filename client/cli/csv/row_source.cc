#include "client/cli/csv/row_source.h"

#include <algorithm>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/csv/sample.h"
#include "common/status_macros.h"

namespace sdm::cli {

absl::StatusOr<std::unique_ptr<RowSource>> RowSource::Open(std::unique_ptr<InputFile> file,
                                                           TableOptions options) {
  SDM_RETURN_IF_ERROR(file->EnableRewind());
  SDM_RETURN_IF_ERROR(BeginText(*file));
  auto source = absl::WrapUnique(new RowSource(std::move(file), std::move(options)));
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, source->PeekStart());
  SDM_ASSIGN_OR_RETURN(source->layout_, FindLayout(source->file_->name(), start, source->options_));
  source->records_.emplace(*source->file_, source->layout_.delimiter);
  return source;
}

RowSource::RowSource(std::unique_ptr<InputFile> file, TableOptions options)
    : file_(std::move(file)), options_(std::move(options)) {}

absl::StatusOr<absl::string_view> RowSource::PeekStart() {
  using Clock = RecordReader::Clock;
  const size_t title_lines = std::min<uint64_t>(options_.header_line.value_or(0), kMaxRecordBytes);
  SDM_RETURN_IF_ERROR(AwaitLines(*file_, 2, Clock::time_point::max()).status());
  const auto deadline = live() ? Clock::now() + kLiveWait : Clock::time_point::max();
  SDM_RETURN_IF_ERROR(AwaitLines(*file_, title_lines + kSampleRecords, deadline).status());
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file_->Peek(0));
  const size_t last_line_end = start.find_last_of("\r\n");
  if (file_->ended() || last_line_end == absl::string_view::npos) return start;
  return start.substr(0, last_line_end + 1);
}

absl::StatusOr<bool> RowSource::Next(Record& record) {
  do {
    SDM_ASSIGN_OR_RETURN(const bool found, records_->Next(record));
    if (!found) return false;
  } while (!IsData(record));

  const size_t columns = layout_.names.size();
  while (record.cells.size() > columns && record.cells.back().empty()) record.cells.pop_back();
  if (record.cells.size() == columns) return true;
  return LineError(
      file_->name(), record.line,
      absl::StrCat("the row has ", record.cells.size(),
                   record.cells.size() == 1 ? " cell" : " cells", ", but the table has ", columns,
                   "; give each column one cell, in quotes if it holds the delimiter, or pass "
                   "--skip-line ",
                   record.line));
}

bool RowSource::IsData(const Record& record) const {
  if (record.line < layout_.first_data_line || IsSkipped(record, options_)) return false;
  // Dashes right below the header are a rule, or say that the columns have no units.
  const auto is_dashes = [](const std::string& text) {
    return text.find_first_not_of('-') == std::string::npos;
  };
  if (record.line == layout_.first_data_line && std::ranges::all_of(record.cells, is_dashes)) {
    return false;
  }
  const std::vector<std::string>& names = layout_.names;
  if (record.cells.size() < names.size()) return !absl::StartsWith(record.cells[0], "#");
  // Files that were joined with cat repeat the header.
  return layout_.header_line == 0 || names.size() == 1 ||
         !std::equal(names.begin(), names.end(), record.cells.begin());
}

absl::Status RowSource::Restart(bool last) {
  SDM_RETURN_IF_ERROR(file_->Rewind(last));
  records_.emplace(*file_, layout_.delimiter);
  return BeginText(*file_);
}

}  // namespace sdm::cli
