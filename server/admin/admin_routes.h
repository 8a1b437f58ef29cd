#pragma once

namespace sdm::server {

class Routes;

// MemoryService: the calls that are the same for every kind of memory.
void AddAdminRoutes(Routes& routes);

}  // namespace sdm::server
