#pragma once

#include "server/model/model.h"

namespace sdm::server {

class Routes;

extern const Kind kTableKind;

// TableService.
void AddTableRoutes(Routes& routes);

}  // namespace sdm::server
