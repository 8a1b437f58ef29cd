#include "core/base/state_io.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace sdm {

absl::Status StringSink::Append(absl::string_view bytes) {
  bytes_.append(bytes.data(), bytes.size());
  return absl::OkStatus();
}

absl::Status StringSource::Read(std::span<char> out) {
  if (out.size() > rest_.size()) return absl::DataLossError("the saved state ends too soon");
  std::copy_n(rest_.data(), out.size(), out.data());
  rest_.remove_prefix(out.size());
  return absl::OkStatus();
}

void StateWriter::PutString(absl::string_view text) {
  Put<uint64_t>(text.size());
  PutBytes(text);
}

void StateWriter::PutBytes(absl::string_view bytes) {
  if (status_.ok()) status_ = sink_.Append(bytes);
}

std::string StateReader::GetString(size_t max_size) {
  std::string text(GetSize(max_size, 1), '\0');
  GetBytes(text);
  return text;
}

size_t StateReader::GetSize(size_t max_size, size_t item_bytes) {
  const auto size = Get<uint64_t>();
  return Require(size <= max_size, "a length is out of range") && Allow(size * item_bytes) ? size
                                                                                           : 0;
}

bool StateReader::Allow(size_t bytes) {
  if (ok() && allowance_) status_ = allowance_(bytes);
  return ok();
}

bool StateReader::Require(bool condition, absl::string_view what_is_wrong) {
  if (ok() && !condition) {
    status_ = absl::DataLossError(absl::StrCat("the saved state is damaged: ", what_is_wrong));
  }
  return ok();
}

void StateReader::GetBytes(std::span<char> out) {
  if (ok()) status_ = source_.Read(out);
  if (!ok()) std::fill(out.begin(), out.end(), '\0');
}

}  // namespace sdm
