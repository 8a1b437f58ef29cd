#include "core/continuous/sequence/sequence_config.h"

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

absl::Status CheckNames(const std::vector<std::string>& names) {
  if (names.empty() || names.size() > ContinuousConfig::kMaxWidth) {
    return absl::InvalidArgumentError(
        absl::StrFormat("columns has %d names; it must have from 1 to %d", names.size(),
                        ContinuousConfig::kMaxWidth));
  }
  std::set<absl::string_view> seen;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > SequenceConfig::kMaxNameBytes) {
      return absl::InvalidArgumentError(
          absl::StrFormat("columns[%d] has %d bytes; a name must have from 1 to %d", seen.size(),
                          name.size(), SequenceConfig::kMaxNameBytes));
    }
    if (!seen.insert(name).second) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "columns has \"%s\" twice; give each column its own name", absl::Utf8SafeCEscape(name)));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SequenceConfig::Resolve() {
  SDM_RETURN_IF_ERROR(CheckNames(columns));
  const size_t longest =
      std::min(ContinuousConfig::kMaxHistory, ContinuousConfig::kMaxWidth / columns.size());
  // A lone column has to tell the whole state through its own past.
  if (history == 0) history = std::min<size_t>(columns.size() == 1 ? 8 : 4, longest);
  if (history > longest) {
    return absl::InvalidArgumentError(
        absl::StrFormat("history is %d; with %d column(s) it must be from 1 to %d", history,
                        columns.size(), longest));
  }
  memory.address_width = history * columns.size();
  memory.data_width = columns.size();
  memory.addresses_are_history = true;
  return memory.Resolve();
}

}  // namespace sdm
