#include "client/cli/files/npy_header.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr size_t kMaxHeaderBytes = size_t{1} << 16;

// The text of a Python dictionary from the value of `key` on, or nothing.
absl::string_view ValueOf(absl::string_view dictionary, absl::string_view key) {
  const size_t found = dictionary.rfind(key);
  const size_t colon = dictionary.find(':', found);
  if (colon == absl::string_view::npos) return {};
  return absl::StripLeadingAsciiWhitespace(dictionary.substr(colon + 1));
}

std::optional<absl::string_view> Between(absl::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (end == absl::string_view::npos || text[0] != open) return std::nullopt;
  return text.substr(1, end - 1);
}

std::optional<NpyHeader> ParseDictionary(absl::string_view dictionary) {
  NpyHeader header;
  const absl::string_view descr = ValueOf(dictionary, "descr");
  auto type = Between(descr, '\'', '\'');
  if (!type) type = Between(descr, '"', '"');
  if (!type) type = Between(descr, '[', ']');  // The fields of a structured array.
  const absl::string_view order = ValueOf(dictionary, "fortran_order");
  header.fortran_order = absl::StartsWith(order, "True");
  const auto shape = Between(ValueOf(dictionary, "shape"), '(', ')');
  if (!type || !shape || !(header.fortran_order || absl::StartsWith(order, "False"))) {
    return std::nullopt;
  }
  header.type = std::string(*type);
  for (const absl::string_view size : absl::StrSplit(*shape, ',', absl::SkipWhitespace())) {
    // Python 2 wrote 3L.
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &header.shape.emplace_back())) {
      return std::nullopt;
    }
  }
  return header;
}

}  // namespace

std::string NpyHeader::ShapeText() const {
  return absl::StrCat("(", absl::StrJoin(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

absl::StatusOr<NpyHeader> ReadNpyHeader(InputFile& file) {
  const auto damaged = [&](absl::string_view problem) {
    return absl::InvalidArgumentError(absl::StrCat(
        file.name(), " is a damaged .npy file: ", problem, "; save it again with numpy.save"));
  };
  constexpr size_t kLengthOffset = 8;
  constexpr size_t kLongestPrefix = kLengthOffset + 4;
  SDM_ASSIGN_OR_RETURN(absl::string_view bytes, file.Peek(kLongestPrefix));
  if (bytes.size() < kLongestPrefix) return damaged("it ends inside its header");
  const int version = static_cast<uint8_t>(bytes[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    return damaged(absl::StrCat("its format version is ", version, ", not 1, 2 or 3"));
  }
  const size_t prefix = version == 1 ? kLengthOffset + 2 : kLongestPrefix;
  size_t length = 0;
  for (size_t i = prefix; i-- > kLengthOffset;)
    length = length << 8 | static_cast<uint8_t>(bytes[i]);
  if (length > kMaxHeaderBytes)
    return damaged(absl::StrCat("its header claims ", length, " bytes"));

  SDM_ASSIGN_OR_RETURN(bytes, file.Peek(prefix + length));
  if (bytes.size() < prefix + length) return damaged("it ends inside its header");
  std::optional<NpyHeader> header = ParseDictionary(bytes.substr(prefix, length));
  if (!header) return damaged("its header does not give a type, an order and a shape");
  file.Skip(prefix + length);
  return *std::move(header);
}

std::string FormatNpyHeader(const NpyHeader& header) {
  constexpr size_t kPrefixBytes = 10;
  constexpr size_t kAlignment = 64;
  std::string text = absl::StrCat("{'descr': '", header.type,
                                  "', 'fortran_order': ", header.fortran_order ? "True" : "False",
                                  ", 'shape': ", header.ShapeText(), ", }");
  text.append(kAlignment - 1 - (kPrefixBytes + text.size()) % kAlignment, ' ');
  text.push_back('\n');
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  return absl::StrCat(kNpyMagic, version_and_length, text);
}

}  // namespace sdm::cli
