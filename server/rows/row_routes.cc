#include "server/kinds.h"
#include "server/rows/cells.h"
#include "server/rows/columns.h"

namespace sdm::server {
namespace {

absl::Status ClassifyCells(Call& /*call*/, const v1::ClassifyCellsRequest& request,
                           v1::ClassifyCellsResponse& response) {
  SDM_RETURN_IF_ERROR(rows::CheckFormat(request.format()));
  std::string buffer;
  for (const std::string& cell : request.cells()) {
    response.add_kinds(rows::KindOf(rows::Clean(cell, buffer), request.format()));
  }
  return absl::OkStatus();
}

}  // namespace

void AddRowRoutes(Routes& routes) { routes.Add(Role::kReadOnly, ClassifyCells); }

}  // namespace sdm::server
