#pragma once

#include "server/rows/columns.h"
#include "server/rpc/routes.h"

namespace sdm::rows {

// RowService.
void AddRowRoutes(server::Routes& routes);

// Takes a survey's stream to its end, through a reader's Survey and Check. `settle` runs between
// the two. A lone batch is kept, so that it need not come twice.
template <typename Request, typename Reader>
absl::Status ReceiveSurvey(server::Call& call, const Request& first, Reader& reader,
                           absl::FunctionRef<absl::Status()> settle) {
  const auto rows_in = [](const Request& request) {
    return request.columns().empty()
               ? 0
               : request.columns(0).numbers_size() + request.columns(0).texts_size();
  };
  SDM_RETURN_IF_ERROR(reader.Survey(first.columns()));
  int64_t unread = rows_in(first);
  Request kept;
  const Request* lone = &first;
  bool settled = false;
  for (Request next;;) {
    SDM_ASSIGN_OR_RETURN(const bool arrived, call.Receive(next));
    if (!arrived) break;
    if (next.again() && !std::exchange(settled, true)) SDM_RETURN_IF_ERROR(settle());
    unread += settled ? -rows_in(next) : rows_in(next);
    if (unread < 0) break;
    SDM_RETURN_IF_ERROR(settled ? reader.Check(next.columns()) : reader.Survey(next.columns()));
    if (!settled && unread == rows_in(next)) {
      kept.Swap(&next);
      lone = &kept;
    }
  }
  if (!settled && unread == rows_in(*lone)) {
    SDM_RETURN_IF_ERROR(settle());
    return reader.Check(lone->columns());
  }
  if (unread == 0) return absl::OkStatus();
  return Invalid(
      "a survey of several batches needs the same rows twice, the second time with "
      "`again`; if they are from a file, it has changed meanwhile");
}

}  // namespace sdm::rows
