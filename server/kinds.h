#pragma once

#include <span>

#include "server/model/model.h"

// The one place that names every kind of memory.
namespace sdm::server {

class Routes;

std::span<const Kind* const> AllKinds();
void AddAllRoutes(Routes& routes);

}  // namespace sdm::server
