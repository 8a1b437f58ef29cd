#include "client/cli/table/table_file.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/output/report.h"
#include "common/text_cells.h"

namespace sdm::cli {

using Clock = RecordReader::Clock;

absl::StatusOr<TableFile> TableFile::Open(const client::Connection& connection,
                                          const std::string& path, const TableOptions& options) {
  SDM_ASSIGN_OR_RETURN(auto input, InputFile::Open(path));
  const auto classify = [connection](const auto& request, auto& response) {
    return connection.Call(request, response);
  };
  SDM_ASSIGN_OR_RETURN(auto source, RowSource::Open(std::move(input), options, classify));
  TableFile file(std::move(source));
  const Layout& layout = file.source_->layout();
  if (layout.header.empty() && options.header_lines.empty()) {
    Note(file.name() + " has no header, so its columns are named column1 and so on");
  }
  if (layout.units_line > 0) {
    Note(absl::StrCat(file.name(), ", line ", layout.units_line, ": left out a row of units"));
  }
  return file;
}

absl::Status TableFile::ReadBatches(client::BatchConsumer consume, bool is_last) {
  // About one call's worth, so that a prediction comes from one state of the memory.
  constexpr size_t kBatchBytes = client::kMaxBatchBytes * 7 / 8;
  SDM_RETURN_IF_ERROR(source_->Restart(is_last && live()));
  client::TableRows batch(names().size());
  for (size_t i = 0; i < batch.size(); ++i) batch[i].set_name(names()[i]);
  lines_.clear();
  first_row_ = 0;
  size_t bytes = 0;
  // A file's batch is consumed on another thread, while this one cuts the next.
  client::TableRows in_flight = batch;
  std::future<absl::Status> consumed;
  const auto wait = [&] { return consumed.valid() ? consumed.get() : absl::OkStatus(); };
  const auto flush = [&] {
    if (lines_.empty()) return absl::OkStatus();
    SDM_RETURN_IF_ERROR(wait());
    batch.swap(in_flight);
    consumed = std::async(std::launch::async, [&] { return consume(in_flight); });
    if (live()) SDM_RETURN_IF_ERROR(wait());
    for (v1::TableColumn& column : batch) ClearCells(column);
    first_row_ += std::exchange(lines_, {}).size();
    bytes = 0;
    return absl::OkStatus();
  };
  const bool is_watched = live() && !is_last;
  const Clock::time_point deadline = Clock::now() + kLiveWait;
  uint64_t rows = 0;
  uint64_t last_line = 0;
  for (Record record;; ++rows) {
    if (is_watched && rows > 0 &&
        (surveyed_rows_ ? rows == *surveyed_rows_
                        : !source_->AwaitRow(deadline) || Clock::now() > deadline)) {
      break;
    }
    if (lines_.size() == client::kMaxBatchRows || bytes >= kBatchBytes ||
        (is_last && !source_->AwaitRow({}))) {
      SDM_RETURN_IF_ERROR(flush());
    }
    const absl::StatusOr<bool> found = source_->Next(record);
    if (!found.ok()) SDM_RETURN_IF_ERROR(wait());
    SDM_RETURN_IF_ERROR(found.status());
    if (!*found) break;
    if (batch.size() == 1 && first_gap_ == 0 && rows > 0 && record.line > last_line + 1) {
      first_gap_ = last_line + 1;
    }
    lines_.push_back(last_line = record.line);
    for (size_t i = 0; i < batch.size(); ++i) {
      bytes += std::max(sizeof(double), record.cells[i].size() + sizeof(uint32_t));
      PackText(record.cells[i], batch[i]);
    }
  }
  if (is_watched) surveyed_rows_ = rows;
  SDM_RETURN_IF_ERROR(flush());
  SDM_RETURN_IF_ERROR(wait());
  if (!source_->totals_lines().empty() && !std::exchange(has_noted_totals_, true)) {
    for (const uint64_t line : source_->totals_lines()) {
      Note(absl::StrCat(name(), ", line ", line, ": left out a row of totals"));
    }
  }
  return absl::OkStatus();
}

absl::Status TableFile::ReadAll(client::BatchConsumer consume) {
  const absl::Status status = ReadBatches(consume, /*is_last=*/true);
  return client::SplitAtRow(status.message()) ? Locate(status) : status;
}

std::optional<uint64_t> TableFile::LineOf(uint64_t row) {
  if (row >= first_row_ && row - first_row_ < lines_.size()) return lines_[row - first_row_];
  if (!source_->Restart(/*last=*/false).ok()) return std::nullopt;
  Record record;
  for (uint64_t i = 0; i <= row; ++i) {
    if (!source_->Next(record).value_or(false)) return std::nullopt;
  }
  return record.line;
}

std::string TableFile::Locate(absl::string_view text) {
  const auto place = client::SplitAtRow(text);
  const std::optional<uint64_t> line = place ? LineOf(place->first) : std::nullopt;
  if (!line) return absl::StrCat(name(), ": ", text);
  const bool is_stray = absl::StrContains(text, "--missing") && !absl::StrContains(text, '\n');
  return absl::StrCat(name(), ", line ", *line, place->second,
                      is_stray ? absl::StrCat(", or --skip-line ", *line) : "");
}

absl::Status TableFile::Locate(const absl::Status& status) {
  // The file's own errors have its name already, and the connection's are not about it.
  if (!absl::IsInvalidArgument(status) || absl::StartsWith(status.message(), name() + ", line ")) {
    return status;
  }
  return {status.code(), Locate(status.message())};
}

void TableFile::ShowNotes(const google::protobuf::RepeatedPtrField<v1::Note>& notes) {
  for (const v1::Note& note : notes) Note(Locate(note.text()));
}

}  // namespace sdm::cli
