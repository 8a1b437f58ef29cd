#include "core/continuous/sequence/sequence_config.h"

#include <algorithm>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "common/status_macros.h"

namespace sdm {
namespace {

constexpr double kMaxPeriod = 1e15;
// The regressions of more columns would not fit in a rollout that goes from call to call.
constexpr size_t kMaxChoosingColumns = 512;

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
  const auto is_period = [](double period) { return period >= 0 && period <= kMaxPeriod; };
  if ((!periods.empty() && periods.size() != columns.size()) ||
      !std::ranges::all_of(periods, is_period)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "periods must be empty, or have a number from 0 to %g for each of the %d columns",
        kMaxPeriod, columns.size()));
  }
  chooses_history = (chooses_history || history == 0) && columns.size() <= kMaxChoosingColumns &&
                    memory.model != ContinuousModelType::kPaper;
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

size_t SequenceConfig::cue_rows() const {
  // A rollout carries several copies of the cue from one call to the next.
  constexpr size_t kMaxValues = 1 << 14;
  // With a fixed history the other rows only show what is wild, and bridge gaps.
  return std::max(history,
                  std::min<size_t>(chooses_history ? 8192 : 64, kMaxValues / columns.size()));
}

}  // namespace sdm
