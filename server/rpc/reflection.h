#pragma once

namespace sdm::server {

class Routes;

// The standard reflection service, for the routes added so far. gRPC's own would stand outside the
// guards, where a stranger's idle streams could take every thread.
void AddReflectionRoute(Routes& routes);

}  // namespace sdm::server
