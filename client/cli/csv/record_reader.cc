#include "client/cli/csv/record_reader.h"

#include <csv.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/files/printable.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr absl::string_view kOpenQuote =
    "a quote that opens in this row does not close at the end of its cell; close it, and write a "
    "quote inside a quoted cell as two";

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }
// Fixed-width exports pad with NUL, and old ones end with Ctrl-Z.
bool IsPadding(char c) { return absl::ascii_isspace(c) || c == '\0' || c == '\x1a'; }

absl::string_view Trimmed(absl::string_view text) {
  for (size_t size = 0; size != text.size() && !text.empty();) {
    size = text.size();
    if (IsPadding(text.front())) text.remove_prefix(1);
    if (!text.empty() && IsPadding(text.back())) text.remove_suffix(1);
    text = absl::StripSuffix(absl::StripPrefix(text, "\u00a0"), "\u00a0");
  }
  return text;
}

}  // namespace

RecordReader::RecordReader(InputFile& file, char delimiter)
    : file_(file), delimiter_(delimiter), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), delimiter);
  csv_set_blk_size(parser_.get(), size_t{64} << 10);
}

RecordReader::~RecordReader() { csv_free(parser_.get()); }

absl::StatusOr<bool> RecordReader::Next(Record& record) {
  while (true) {
    SDM_ASSIGN_OR_RETURN(const bool found, ReadAny(record));
    if (!found || !std::ranges::all_of(record.cells, &std::string::empty)) return found;
  }
}

absl::StatusOr<bool> RecordReader::ReadAny(Record& record) {
  record_ = &record;
  record.line = line_;
  cells_ = 0;
  complete_ = false;
  for (size_t record_bytes = 0; !complete_;) {
    SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, file_.Peek());
    if (bytes.empty()) {
      SDM_RETURN_IF_ERROR(Finish());
      break;
    }
    // A line at a time, so that libcsv stops after one record and the line is known.
    const auto piece = bytes.substr(0, std::ranges::find_if(bytes, IsLineEnd) - bytes.begin() + 1);
    record_bytes += piece.size();
    if (record_bytes > kMaxRecordBytes) {
      return LineError(file_.name(), record.line,
                       line_ > record.line ? kOpenQuote : "the row is longer than 4 MiB");
    }
    SDM_RETURN_IF_ERROR(Feed(piece));
    file_.Skip(piece.size());
  }
  SDM_RETURN_IF_ERROR(cell_status_);
  record.cells.resize(cells_);
  return complete_;
}

absl::Status RecordReader::Feed(absl::string_view piece) {
  const bool ends_crlf = after_carriage_return_ && piece == "\n";
  after_carriage_return_ = piece.back() == '\r';
  // A stray quote within a line is text, as in 5" nail. Across lines it would swallow rows.
  const int strictness = line_ > record_->line ? CSV_STRICT : 0;
  csv_set_opts(parser_.get(), CSV_REPALL_NL | strictness);
  if (csv_parse(parser_.get(), piece.data(), piece.size(), OnCell, OnRecordEnd, this) !=
      piece.size()) {
    return LineError(file_.name(), record_->line, kOpenQuote);
  }
  if (IsLineEnd(piece.back()) && !ends_crlf) ++line_;
  return cell_status_;
}

absl::Status RecordReader::Finish() {
  csv_set_opts(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser_.get(), OnCell, OnRecordEnd, this) == 0) return absl::OkStatus();
  return LineError(file_.name(), record_->line, kOpenQuote);
}

void RecordReader::OnCell(void* bytes, size_t size, void* reader) {
  auto& self = *static_cast<RecordReader*>(reader);
  if (!self.cell_status_.ok() || (size == 0 && self.delimiter_ == ' ')) return;
  if (self.cells_ == kMaxColumns) {
    self.cell_status_ = LineError(self.file_.name(), self.record_->line,
                                  absl::StrCat("the row has more than ", kMaxColumns, " cells"));
    return;
  }
  std::vector<std::string>& cells = self.record_->cells;
  if (self.cells_ == cells.size()) cells.emplace_back();
  const absl::string_view text = Trimmed({static_cast<const char*>(bytes), size});
  cells[self.cells_++].assign(text.data(), text.size());
  if (!IsUtf8(text)) {
    self.cell_status_ = LineError(self.file_.name(), self.line_,
                                  "the text is not UTF-8, or not in the encoding that was given; "
                                  "name its encoding, as in --encoding cp1252");
  }
}

void RecordReader::OnRecordEnd(int /*terminator*/, void* reader) {
  static_cast<RecordReader*>(reader)->complete_ = true;
}

absl::StatusOr<bool> AwaitLines(InputFile& file, size_t lines,
                                RecordReader::Clock::time_point deadline) {
  bool has_content = false;
  for (size_t scanned = 0; scanned < kMaxRecordBytes;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - RecordReader::Clock::now()).count();
    if (!file.WaitForMore(scanned, std::clamp<int64_t>(left, 0, std::numeric_limits<int>::max()))) {
      return false;
    }
    SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, file.Peek(scanned + 1));
    if (bytes.size() == scanned) break;
    for (; scanned < bytes.size(); ++scanned) {
      const char c = bytes[scanned];
      if (IsLineEnd(c) && std::exchange(has_content, false) && --lines == 0) return true;
      has_content = has_content || !(IsPadding(c) || c == ',' || c == ';');
    }
  }
  return true;
}

}  // namespace sdm::cli
