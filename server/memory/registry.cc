#include "server/memory/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "server/process/logging.h"

namespace sdm::server {
namespace {

constexpr char kReplacedPayload[] = "sdm.Replaced";

}  // namespace

absl::Status CheckName(absl::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= 63 && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("name ", Quoted(name),
                   " is not allowed; use 1 to 63 letters, digits, '.', '_' and '-', starting with "
                   "a letter or digit"));
}

absl::Status CheckId(const Identity& identity, absl::string_view id) {
  if (id.empty() || identity.id == id) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("the memory with memory_id ", Quoted(id), " is gone; ",
                                          Quoted(identity.name), " is now another memory"));
}

absl::Status CheckCount(size_t memories, size_t max_memories) {
  if (memories < max_memories) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("the server has its limit of ", max_memories,
                   " memories; delete one or raise --max-memories"));
}

absl::Status ReplacedError(absl::string_view name) {
  absl::Status status = absl::UnavailableError(
      absl::StrCat("memory ", Quoted(name), " was replaced during the call; try again"));
  status.SetPayload(kReplacedPayload, absl::Cord());
  return status;
}

bool IsReplaced(const absl::Status& status) {
  return status.GetPayload(kReplacedPayload).has_value();
}

}  // namespace sdm::server
