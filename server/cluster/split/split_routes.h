#pragma once

#include "server/cluster/node/node.h"

namespace sdm::server::cluster {

void AddSplitAdminRoutes(NodeRoutes& routes);
void AddSplitReadRoutes(NodeRoutes& routes);
// What the servers of a split memory ask each other.
void AddPartRoutes(NodeRoutes& routes);

}  // namespace sdm::server::cluster
