#include "server/kinds.h"

#include "server/admin/admin_routes.h"
#include "server/binary/binary_model.h"
#include "server/continuous/real_kinds.h"
#include "server/rows/row_routes.h"
#include "server/rpc/reflection.h"
#include "server/table/table_model.h"

namespace sdm::server {

std::span<const Kind* const> AllKinds() {
  static constexpr const Kind* kKinds[] = {
      &kBinaryKind,
      &kContinuousKind,
      &kSequenceKind,
      &kTableKind,
  };
  return kKinds;
}

void AddAllRoutes(Routes& routes) {
  AddAdminRoutes(routes);
  AddBinaryCreationRoutes(routes);
  AddBinaryRoutes(routes);
  AddContinuousRoutes(routes);
  rows::AddRowRoutes(routes);
  AddSequenceRoutes(routes);
  AddTableRoutes(routes);
  AddReflectionRoute(routes);  // Last, since it lists the others.
}

}  // namespace sdm::server
