#pragma once

#include "server/model/model.h"

namespace sdm::server {

class Routes;

extern const Kind kBinaryKind;

// BinaryService.
void AddBinaryRoutes(Routes& routes);

}  // namespace sdm::server
