#include "server/rows/row_routes.h"

#include "server/rows/cells.h"

namespace sdm::rows {
namespace {

absl::Status ClassifyCells(server::Call& /*call*/, const v1::ClassifyCellsRequest& request,
                           v1::ClassifyCellsResponse& response) {
  SDM_RETURN_IF_ERROR(CheckFormat(request.format()));
  std::string buffer;
  for (const std::string& cell : request.cells()) {
    response.add_kinds(KindOf(Clean(cell, buffer), request.format()));
  }
  return absl::OkStatus();
}

}  // namespace

void AddRowRoutes(server::Routes& routes) { routes.Add(server::Role::kReadOnly, ClassifyCells); }

}  // namespace sdm::rows
