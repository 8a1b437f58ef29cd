#include "client/cli/files/bit_text.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/bit_packer.h"
#include "common/quoted.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

// Twice the widest row as numpy.savetxt writes it.
constexpr size_t kMaxLineBytes = size_t{1} << 20;
constexpr absl::string_view kCellEnds = ",;\t";

bool IsBitDigit(char c) { return (c | 1) == '1'; }
bool IsDelimiter(char c) { return c == ',' || c == ';'; }
// Brackets and quotes come with rows that were printed from Python or saved as quoted CSV.
bool IsPadding(char c) { return c == ' ' || c == '\t' || c == '[' || c == ']' || c == '"'; }
bool IsSeparator(char c) { return IsDelimiter(c) || IsPadding(c); }

BitValue ParseWord(absl::string_view word) {
  if (double number = 0; absl::SimpleAtod(word, &number)) return ToBitValue(number);
  if (absl::EqualsIgnoreCase(word, "true")) return kOne;
  return absl::EqualsIgnoreCase(word, "false") ? kZero : kNotABit;
}

absl::string_view WithoutComment(absl::string_view line) {
  const size_t mark = line.find('#');
  if (mark == absl::string_view::npos) return line;
  // A spreadsheet's error is a bad bit, and must not hide the rest of its row.
  for (const char* error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}) {
    if (absl::StartsWith(line.substr(mark), error)) return line;
  }
  return line.substr(0, mark);
}

// A title or column names, as opposed to a row with a typing error: words, and mostly not bits.
bool IsHeading(absl::string_view line) {
  const auto* first = std::ranges::find_if_not(line, IsSeparator);
  const absl::string_view word(first, std::find_if(first, line.end(), IsSeparator) - first);
  if (word.empty() || !absl::ascii_isalpha(word[0]) || ParseWord(word) != kNotABit) return false;
  if (absl::EqualsIgnoreCase(word, "nan")) return false;
  const size_t letters = line.size() - std::ranges::count_if(line, IsSeparator);
  return 2 * static_cast<size_t>(std::ranges::count_if(line, IsBitDigit)) <= letters;
}

// pandas numbers the columns of a frame that has no names.
bool NumbersColumns(absl::string_view line) {
  size_t columns = 0;
  for (const absl::string_view word :
       absl::StrSplit(line, absl::ByAnyChar(",;\t\" "), absl::SkipEmpty())) {
    if (word != absl::StrCat(columns++)) return false;
  }
  return columns > 2;
}

// The number of names in a heading whose first cell alone is empty, as above an index; or else 0.
size_t NamesAfterIndex(absl::string_view line) {
  const std::vector<absl::string_view> cells = absl::StrSplit(line, absl::ByAnyChar(kCellEnds));
  const auto is_empty = [](absl::string_view cell) { return cell.empty() || cell == "\"\""; };
  return is_empty(cells[0]) && std::ranges::count_if(cells, is_empty) == 1 ? cells.size() - 1 : 0;
}

// The first cell may be in quotes.
absl::string_view WithoutFirstCell(absl::string_view line) {
  const size_t quote = absl::StartsWith(line, "\"") ? line.find('"', 1) : 0;
  const size_t end = line.find_first_of(kCellEnds, quote);
  return end == absl::string_view::npos ? line : line.substr(end + 1);
}

// A run of bits with a slip in it, as opposed to a number such as 100 or 0.001101.
bool IsMistypedRun(absl::string_view word) {
  return IsBitDigit(word[0]) && !absl::StrContains(word.substr(0, 4), '.') &&
         std::ranges::count_if(word, IsBitDigit) >= 4;
}

absl::Status MixedSeparators() {
  return absl::InvalidArgumentError(
      "commas stand beside another separator, as decimal commas do; write plain 0 and 1");
}

absl::Status ParseRow(absl::string_view line, std::vector<BitValue>& row) {
  row.clear();
  const bool has_commas = absl::StrContains(line, ',');
  const bool has_semicolons = absl::StrContains(line, ';');
  if (has_commas && (has_semicolons || absl::StrContains(line, '\t'))) return MixedSeparators();
  size_t delimiters = 0;
  size_t words = 0;
  for (const char* next = line.begin(); next != line.end();) {
    if (IsSeparator(*next)) {
      delimiters += IsDelimiter(*next++) ? 1 : 0;
      continue;
    }
    const auto error = [&](absl::string_view problem) {
      return absl::InvalidArgumentError(absl::StrCat("bit ", row.size() + 1, problem));
    };
    if (delimiters > row.size()) return error(" is empty; fill in 0 or 1");
    if (has_commas && words++ > delimiters) return MixedSeparators();
    const char* digits_end = std::find_if_not(next, line.end(), IsBitDigit);
    const char* end = std::find_if(digits_end, line.end(), IsSeparator);
    const absl::string_view word(next, end - next);
    // Between commas, 10 is a number. Elsewhere it is two bits.
    const bool is_cell = delimiters > 0 || (end != line.end() && IsDelimiter(*end));
    if (digits_end == end && (word.size() == 1 || !is_cell)) {
      const size_t known = row.size();
      row.resize(known + word.size());
      std::ranges::transform(word, &row[known], [](char c) { return c == '1' ? kOne : kZero; });
    } else if (const BitValue value = ParseWord(word); value != kNotABit) {
      row.push_back(value);
    } else if (IsMistypedRun(word)) {
      row.resize(row.size() + (digits_end - next));
      return error(absl::StrCat(" is not 0 or 1, at ", QuotedCell(word.substr(digits_end - next))));
    } else {
      return error(absl::StrCat(" is ", QuotedCell(word),
                                ", not 0, 1 or -1; cut grey values at a threshold, and save "
                                "neither column numbers nor an index"));
    }
    next = end;
  }
  return absl::OkStatus();
}

class RowCollector {
 public:
  absl::Status AddLine(absl::string_view line, uint64_t number) {
    const absl::string_view indented = absl::StripTrailingAsciiWhitespace(line);
    line = WithoutComment(absl::StripLeadingAsciiWhitespace(indented));
    if (line.empty() || absl::StartsWith(line, "```")) return absl::OkStatus();
    if (width_ == 0 && (IsHeading(line) || NumbersColumns(line))) {
      names_after_index_ = NamesAfterIndex(indented);
      return absl::OkStatus();
    }
    if (width_ == 0 && names_after_index_ > 0) {
      has_index_ = ParseRow(WithoutFirstCell(line), row_).ok() && row_.size() == names_after_index_;
    }
    if (has_index_) line = WithoutFirstCell(line);
    SDM_RETURN_IF_ERROR(ParseRow(line, row_));
    if (row_.empty()) return absl::OkStatus();
    if (row_.size() > kMaxRowBits) {
      return absl::InvalidArgumentError(
          absl::StrCat("the row has ", row_.size(), " bits; the most is ", kMaxRowBits));
    }
    if (width_ == 0) {
      width_ = row_.size();
      first_line_ = number;
    }
    if (row_.size() != width_) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the row has ", row_.size(), " bits, but line ", first_line_, " has ", width_));
    }
    packer_.Add(row_);
    if (packer_.saw_zero_and_minus_one()) {
      return absl::InvalidArgumentError("both 0 and -1 occur; write bits as 0/1 or as -1/1");
    }
    return absl::OkStatus();
  }

  bool empty() const { return width_ == 0; }
  absl::StatusOr<client::BitRows> Finish() && { return std::move(packer_).Finish(width_); }

 private:
  std::vector<BitValue> row_;
  BitPacker packer_;
  size_t names_after_index_ = 0;
  bool has_index_ = false;  // pandas and R save one unless they are told not to.
  size_t width_ = 0;
  uint64_t first_line_ = 0;
};

// The next line with its ending, which is LF, CRLF or CR. Empty at the end of the file.
absl::StatusOr<absl::string_view> PeekLine(InputFile& file, uint64_t number) {
  for (size_t searched = 0; searched <= kMaxLineBytes;) {
    // One byte more than a line shows whether an LF follows its CR.
    SDM_ASSIGN_OR_RETURN(const absl::string_view bytes, file.Peek(searched + 2));
    if (bytes.size() < searched + 2) return bytes;
    const auto* end = std::find_if(bytes.begin() + searched, bytes.end() - 1,
                                   [](char c) { return c == '\n' || c == '\r'; });
    searched = end - bytes.begin();
    if (end != bytes.end() - 1) {
      return bytes.substr(0, searched + (end[0] == '\r' && end[1] == '\n' ? 2 : 1));
    }
  }
  return LineError(file.name(), number, "the line is longer than 1 MiB; put each row on its own");
}

}  // namespace

absl::StatusOr<client::BitRows> ReadTextBits(InputFile& file) {
  SDM_RETURN_IF_ERROR(BeginText(file));
  RowCollector rows;
  for (uint64_t number = 1;; ++number) {
    SDM_ASSIGN_OR_RETURN(const absl::string_view line, PeekLine(file, number));
    if (line.empty()) break;
    const absl::Status status = rows.AddLine(line, number);
    if (!status.ok()) return LineError(file.name(), number, status.message());
    file.Skip(line.size());
  }
  if (rows.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(file.name(), " holds no rows of 0 and 1"));
  }
  return std::move(rows).Finish();
}

}  // namespace sdm::cli
