#include "client/cli/csv/row_source.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/memory/memory.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/csv/sample.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

using Clock = RecordReader::Clock;

constexpr absl::string_view kUtf16Mend = "pass --encoding utf-16";

}  // namespace

absl::StatusOr<std::unique_ptr<RowSource>> RowSource::Open(std::unique_ptr<InputFile> file,
                                                           TableOptions options,
                                                           CellKinds::Classify classify) {
  if (!options.encoding.empty()) SDM_RETURN_IF_ERROR(file->DecodeFrom(options.encoding));
  SDM_RETURN_IF_ERROR(file->EnableRewind());
  SDM_RETURN_IF_ERROR(BeginText(*file, kUtf16Mend));
  CellKinds kinds(std::move(classify), options.format);
  auto source =
      absl::WrapUnique(new RowSource(std::move(file), std::move(options), std::move(kinds)));
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, source->PeekStart());
  SDM_ASSIGN_OR_RETURN(source->layout_,
                       FindLayout(source->file_->name(), start, source->options_, source->kinds_));
  source->kinds_.Forget();
  source->records_.emplace(*source->file_, source->layout_.delimiter);
  return source;
}

RowSource::RowSource(std::unique_ptr<InputFile> file, TableOptions options, CellKinds kinds)
    : file_(std::move(file)), options_(std::move(options)), kinds_(std::move(kinds)) {}

absl::StatusOr<absl::string_view> RowSource::PeekStart() {
  const size_t title_lines = std::min<uint64_t>(options_.first_line(), kMaxRecordBytes);
  SDM_RETURN_IF_ERROR(AwaitLines(*file_, 2, Clock::time_point::max()).status());
  const auto deadline = live() ? Clock::now() + kLiveWait : Clock::time_point::max();
  SDM_RETURN_IF_ERROR(AwaitLines(*file_, title_lines + kSampleRecords, deadline).status());
  SDM_ASSIGN_OR_RETURN(const absl::string_view start, file_->Peek(0));
  const size_t last_line_end = start.find_last_of("\r\n");
  if (file_->ended() || last_line_end == absl::string_view::npos) return start;
  return start.substr(0, last_line_end + 1);
}

bool RowSource::AwaitRow(Clock::time_point deadline) {
  // An error counts as ready: Next will report it.
  return !live() || !ahead_.empty() || AwaitLines(*file_, 1, deadline).value_or(true);
}

absl::StatusOr<bool> RowSource::Next(Record& record) {
  if (!ahead_.empty()) {
    record = std::move(ahead_.front());
    ahead_.pop_front();
    return true;
  }
  for (;; ahead_.push_back(std::move(record))) {
    if (!ahead_.empty() && live() &&
        !AwaitLines(*file_, 1, Clock::now() + kLiveWait).value_or(true)) {
      return Next(record);
    }
    SDM_ASSIGN_OR_RETURN(const bool found, ReadRow(record));
    if (!found) break;
    SDM_ASSIGN_OR_RETURN(const bool may_be_totals, MayBeTotals(record));
    if (may_be_totals) continue;
    if (ahead_.empty()) return true;
    ahead_.push_back(std::move(record));
    return Next(record);
  }
  if (!ahead_.empty()) totals_lines_.clear();
  for (const Record& totals : std::exchange(ahead_, {})) totals_lines_.push_back(totals.line);
  return false;
}

// A spreadsheet's row of totals has a label, numbers, and no other word.
absl::StatusOr<bool> RowSource::MayBeTotals(const Record& record) {
  constexpr auto kLabels = std::to_array<absl::string_view>(
      {"total", "totals", "total:", "grand total", "sum", "average", "mean"});
  const bool is_early = rows_++ < 2;
  const auto label = std::ranges::find_if_not(record.cells, &std::string::empty);
  const auto is_label = [&](absl::string_view word) {
    return absl::EqualsIgnoreCase(*label, word);
  };
  if (std::ranges::none_of(kLabels, is_label) ||
      !totals_labels_.insert(absl::AsciiStrToLower(*label)).second || is_early) {
    return false;
  }
  SDM_RETURN_IF_ERROR(kinds_.Learn({&record, 1}));
  const auto is_value = [&](const std::string& text) { return kinds_.IsValue(text); };
  const auto is_word = [&](const std::string& text) { return !text.empty() && !is_value(text); };
  return std::any_of(label + 1, record.cells.end(), is_value) &&
         std::none_of(label + 1, record.cells.end(), is_word);
}

absl::StatusOr<bool> RowSource::ReadRow(Record& record) {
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
  const auto is_repeated = [&](const Record& header) {
    const size_t cells = std::min(names.size(), header.cells.size());
    return std::equal(header.cells.begin(), header.cells.begin() + cells, record.cells.begin());
  };
  return names.size() == 1 || std::ranges::none_of(layout_.header, is_repeated);
}

absl::Status RowSource::Restart(bool last) {
  SDM_RETURN_IF_ERROR(file_->Rewind(last));
  records_.emplace(*file_, layout_.delimiter);
  rows_ = 0;
  totals_labels_.clear();
  ahead_.clear();
  return BeginText(*file_, kUtf16Mend);
}

}  // namespace sdm::cli
