#pragma once

#include <concepts>
#include <optional>
#include <utility>

#include "common/text_cells.h"
#include "server/rows/columns.h"
#include "server/rpc/routes.h"

namespace sdm::rows {

// RowService.
void AddRowRoutes(server::Routes& routes);

// Checks rows during their survey, under the format that the first batch shows. That is nearly
// always the format of them all, and then they need not come again. It does nothing for a reader
// that decides more than its format.
template <typename Reader>
class EarlyCheck {
 public:
  // `reader` has just surveyed `batch`.
  void Add(const Reader& reader, const Columns& batch) {
    if constexpr (kApplies) {
      if (!std::exchange(has_begun_, true) && !trial_.emplace(reader).Settle().ok()) trial_.reset();
      if (trial_ && !trial_->Check(batch).ok()) trial_.reset();
    }
  }

  // Whether `reader`, which has been settled, now stands as if it had checked all the rows.
  bool StandsFor(Reader& reader) {
    if constexpr (kApplies) {
      if (trial_ && trial_->format().SerializeAsString() == reader.format().SerializeAsString()) {
        trial_->notes().Swap(&reader.notes());
        reader = *std::move(trial_);
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr bool kApplies =
      std::copyable<Reader> && requires(const Reader& reader) { reader.format(); };

  bool has_begun_ = false;
  std::optional<Reader> trial_;
};

// Takes a survey's stream to its end, through a reader's Survey and Check. `settle` runs between
// the two. A lone batch is kept, so that it need not come twice.
template <typename Request, typename Reader>
absl::Status ReceiveSurvey(server::Call& call, const Request& first, Reader& reader,
                           absl::FunctionRef<absl::Status()> settle) {
  const auto rows_in = [](const Request& request) {
    return request.columns().empty() ? 0 : CountCells(request.columns(0));
  };
  EarlyCheck<Reader> early;
  const auto survey = [&](const Request& request) {
    SDM_RETURN_IF_ERROR(reader.Survey(request.columns()));
    if (rows_in(request) > 0) early.Add(reader, request.columns());
    return absl::OkStatus();
  };
  SDM_RETURN_IF_ERROR(survey(first));
  int64_t unread = rows_in(first);
  Request kept;
  const Request* lone = &first;
  bool settled = false;
  for (Request next;;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(next));
    if (!arrived) break;
    if (next.again() && !std::exchange(settled, true)) {
      SDM_RETURN_IF_ERROR(settle());
      if (early.StandsFor(reader)) return absl::OkStatus();
    }
    unread += settled ? -rows_in(next) : rows_in(next);
    if (unread < 0) break;
    SDM_RETURN_IF_ERROR(settled ? reader.Check(next.columns()) : survey(next));
    if (!settled && unread == rows_in(next)) {
      kept.Swap(&next);
      lone = &kept;
    }
  }
  if (!settled && unread == rows_in(*lone)) {
    SDM_RETURN_IF_ERROR(settle());
    return early.StandsFor(reader) ? absl::OkStatus() : reader.Check(lone->columns());
  }
  if (unread == 0) return absl::OkStatus();
  return Invalid(
      "a survey of several batches needs the same rows twice, the second time with "
      "`again`; if they are from a file, it has changed meanwhile");
}

}  // namespace sdm::rows
