#include "server/kinds.h"

#include "server/admin/admin_routes.h"
#include "server/binary/binary_kind.h"

namespace sdm::server {

std::span<const Kind* const> AllKinds() {
  static constexpr const Kind* kKinds[] = {
      &kBinaryKind,
  };
  return kKinds;
}

void AddAllRoutes(Routes& routes) {
  AddAdminRoutes(routes);
  AddBinaryRoutes(routes);
}

}  // namespace sdm::server
