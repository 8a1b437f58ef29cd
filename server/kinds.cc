#include "server/kinds.h"

#include "server/admin/admin_routes.h"
#include "server/binary/binary_kind.h"
#include "server/continuous/continuous_kinds.h"

namespace sdm::server {

std::span<const Kind* const> AllKinds() {
  static constexpr const Kind* kKinds[] = {
      &kBinaryKind,
      &kContinuousKind,
      &kSequenceKind,
  };
  return kKinds;
}

void AddAllRoutes(Routes& routes) {
  AddAdminRoutes(routes);
  AddBinaryRoutes(routes);
  AddContinuousRoutes(routes);
  AddSequenceRoutes(routes);
}

}  // namespace sdm::server
