#include "client/cli/csv/csv_writer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/files/printable.h"

namespace sdm::cli {
namespace {

bool IsFormula(absl::string_view text) {
  if (double number = 0; absl::SimpleAtod(text, &number) && std::isfinite(number)) return false;
  return text.find_first_of("\t\r") == 0 ||
         absl::StripLeadingAsciiWhitespace(text).find_first_of("=+-@") == 0;
}

}  // namespace

CsvWriter& CsvWriter::Text(absl::string_view text) {
  const std::string cell =
      absl::StrCat(IsFormula(text) ? "'" : "", to_terminal_ ? Printable(text) : std::string(text));
  // Spreadsheets may also cut at semicolons and tabs.
  if (cell.find_first_of(",;\t\"\r\n") == std::string::npos) return Append(cell);
  return Append(absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\""));
}

CsvWriter& CsvWriter::Number(double number) {
  if (std::isnan(number)) return Missing();
  // Left alone, to_chars would write 100000 as 1e+05.
  const bool whole = number == std::trunc(number) && std::abs(number) < 1e15;
  std::array<char, 32> text;
  const char* end =
      whole ? std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr
            : std::to_chars(text.begin(), text.end(), number).ptr;
  return Append(absl::string_view(text.data(), end - text.data()));
}

CsvWriter& CsvWriter::Number(double number, int significant_digits) {
  return std::isnan(number) ? Missing()
                            : Append(absl::StrFormat("%.*g", significant_digits, number));
}

CsvWriter& CsvWriter::Append(absl::string_view cell) {
  absl::StrAppend(&line_, cell, ",");
  return *this;
}

absl::Status CsvWriter::EndRow() {
  if (!line_.empty()) line_.pop_back();
  // Readers skip empty lines, so a lone missing cell needs its quotes.
  line_.append(line_.empty() ? "\"\"\n" : "\n");
  absl::Status status = file_.Write(line_);
  line_.clear();
  return status;
}

}  // namespace sdm::cli
