#include "client/cli/files/list_file.h"

#include <algorithm>
#include <cmath>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/files/npy_reader.h"
#include "client/cli/files/printable.h"
#include "common/binary_limits.h"
#include "common/quoted.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

// Room for the longest key, with every byte a doubled quote, and for spaces around it.
constexpr size_t kMaxLineBytes = 4 * kMaxKeyBytes;

std::string Unquoted(absl::string_view line) {
  if (line.size() < 2 || line.front() != '"' || line.back() != '"') return std::string(line);
  const absl::string_view inside = line.substr(1, line.size() - 2);
  // A lone quote inside shows that these are not a spreadsheet's.
  if (absl::StrContains(absl::StrReplaceAll(inside, {{"\"\"", ""}}), '"')) return std::string(line);
  return absl::StrReplaceAll(inside, {{"\"\"", "\""}});
}

// `take` gives what is wrong with a value, or nothing.
absl::Status ForEachValue(InputFile& file, absl::FunctionRef<std::string(std::string)> take) {
  SDM_ASSIGN_OR_RETURN(absl::string_view rest, file.Peek(kNpyMagic.size()));
  if (absl::StartsWith(rest, kNpyMagic)) {
    SDM_ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, ReadNpyVector(file));
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (const std::string problem = take(absl::StrCat(numbers[i])); !problem.empty()) {
        return absl::InvalidArgumentError(
            absl::StrCat(file.name(), ", element ", i, ": ", problem));
      }
    }
    return absl::OkStatus();
  }
  SDM_RETURN_IF_ERROR(BeginText(file));
  for (uint64_t line = 1;; ++line) {
    SDM_ASSIGN_OR_RETURN(rest, file.Peek(kMaxLineBytes + 2));
    if (rest.empty()) return absl::OkStatus();
    const size_t length = std::min(rest.find_first_of("\r\n"), rest.size());
    if (length > kMaxLineBytes) {
      return LineError(
          file.name(), line,
          absl::StrCat("it has over ", kMaxLineBytes, " bytes; give one value a line"));
    }
    std::string value = Unquoted(absl::StripAsciiWhitespace(rest.substr(0, length)));
    file.Skip(
        std::min(rest.size(), length + (absl::StartsWith(rest.substr(length), "\r\n") ? 2 : 1)));
    if (value.empty()) continue;
    if (const std::string problem = take(std::move(value)); !problem.empty())
      return LineError(file.name(), line, problem);
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadKeys(InputFile& file) {
  std::vector<std::string> keys;
  SDM_RETURN_IF_ERROR(ForEachValue(file, [&](std::string key) -> std::string {
    if (!IsUtf8(key)) return "the key is not UTF-8; save the file as UTF-8";
    if (key.size() > kMaxKeyBytes)
      return absl::StrCat("the key has ", key.size(), " bytes; the limit is ", kMaxKeyBytes);
    keys.push_back(std::move(key));
    return "";
  }));
  return keys;
}

absl::StatusOr<std::vector<uint32_t>> ReadWeights(InputFile& file) {
  std::vector<uint32_t> weights;
  SDM_RETURN_IF_ERROR(ForEachValue(file, [&](const std::string& text) -> std::string {
    // In some countries this is a thousand.
    const bool is_ambiguous = text.size() <= 7 && absl::EndsWith(text, ".000");
    double weight = 0;
    if (is_ambiguous || !absl::SimpleAtod(text, &weight) ||
        !(weight >= 1 && weight <= kMaxWeight) || std::trunc(weight) != weight) {
      return absl::StrCat(QuotedCell(text), " is not a weight; give a whole number from 1 to ",
                          kMaxWeight, " in plain digits, one a line and with no header");
    }
    weights.push_back(static_cast<uint32_t>(weight));
    return "";
  }));
  return weights;
}

absl::StatusOr<std::vector<int64_t>> ReadNpyVector(InputFile& file) {
  SDM_ASSIGN_OR_RETURN(NpyHeader header, ReadNpyHeader(file));
  if (header.shape.size() == 2 && header.shape[1] == 1) header.shape.pop_back();
  if (header.shape.size() != 1) {
    return absl::InvalidArgumentError(absl::StrCat(file.name(), " has the shape ",
                                                   header.ShapeText().substr(0, 80),
                                                   "; save one number for each row"));
  }
  // It grows with the bytes that arrive, whatever the header claims.
  std::vector<int64_t> values;
  while (values.size() < header.shape[0]) {
    const size_t count = std::min<uint64_t>(header.shape[0] - values.size(), 4096);
    values.resize(values.size() + count);
    SDM_RETURN_IF_ERROR(ReadNpyIntegers(file, header, std::span(values).last(count)));
  }
  return values;
}

}  // namespace sdm::cli
