#pragma once

#include "common/text_cells.h"
#include "server/rows/columns.h"
#include "server/rpc/routes.h"

namespace sdm::rows {

using TakeBatch = absl::FunctionRef<absl::Status(const Columns&)>;

// Takes a survey's stream to its end. Each batch goes to `survey` and then, once `settle` has run,
// to `check`, unless `settle` says that they are all checked. A lone batch need not come twice.
template <typename Request>
absl::Status ReceiveSurvey(server::Call& call, const Request& first, TakeBatch survey,
                           absl::FunctionRef<absl::StatusOr<bool>()> settle, TakeBatch check) {
  const auto rows_in = [](const Request& request) {
    return request.columns().empty() ? 0 : CountCells(request.columns(0));
  };
  SDM_RETURN_IF_ERROR(survey(first.columns()));
  int64_t unchecked = rows_in(first);
  Request kept;  // The last later batch that had rows.
  Request next;
  SDM_ASSIGN_OR_RETURN(bool more, call.Receive(next));
  while (more && !next.again()) {
    SDM_RETURN_IF_ERROR(survey(next.columns()));
    unchecked += rows_in(next);
    if (rows_in(next) > 0) kept.Swap(&next);
    SDM_ASSIGN_OR_RETURN(more, call.Receive(next));
  }
  const Request& last = rows_in(kept) > 0 ? kept : first;
  if (more || unchecked == rows_in(last)) {
    SDM_ASSIGN_OR_RETURN(const bool is_checked, settle());
    if (is_checked) return absl::OkStatus();
    if (!more) return check(last.columns());
  }
  while (more && (unchecked -= rows_in(next)) >= 0) {
    SDM_RETURN_IF_ERROR(check(next.columns()));
    SDM_ASSIGN_OR_RETURN(more, call.Receive(next));
  }
  if (unchecked == 0) return absl::OkStatus();
  return Invalid(
      "a survey of several batches needs the same rows twice, the second time with "
      "`again`; if they are from a file, it has changed meanwhile");
}

}  // namespace sdm::rows
