#pragma once

#include "client/cli/session.h"

namespace sdm::cli {

// Teaches `sdm stats` and `sdm export` about continuous and sequence memories.
void AddRealKinds(Session& session);

}  // namespace sdm::cli
