#pragma once

#include "server/model/model.h"

namespace sdm::server {

class Routes;

extern const Kind kContinuousKind;
extern const Kind kSequenceKind;

// ContinuousService.
void AddContinuousRoutes(Routes& routes);
// SequenceService.
void AddSequenceRoutes(Routes& routes);

}  // namespace sdm::server
