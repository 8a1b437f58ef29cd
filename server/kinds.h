#pragma once

#include "server/rpc/routes.h"

// The one place that names every kind of memory and every service.
namespace sdm::server {

extern const Kind kBinaryKind;
extern const Kind kContinuousKind;
extern const Kind kSequenceKind;
extern const Kind kTableKind;

inline constexpr const Kind* kAllKinds[] = {&kBinaryKind, &kContinuousKind, &kSequenceKind,
                                            &kTableKind};

void AddAdminRoutes(Routes& routes);
void AddBinaryCreationRoutes(Routes& routes);
void AddBinaryRoutes(Routes& routes);
void AddContinuousRoutes(Routes& routes);
void AddRowRoutes(Routes& routes);
void AddSequenceRoutes(Routes& routes);
void AddTableRoutes(Routes& routes);
// gRPC's own would stand outside the guards, where a stranger's idle streams could take every
// thread.
void AddReflectionRoutes(Routes& routes);

inline void AddAllRoutes(Routes& routes) {
  AddAdminRoutes(routes);
  AddBinaryCreationRoutes(routes);
  AddBinaryRoutes(routes);
  AddContinuousRoutes(routes);
  AddRowRoutes(routes);
  AddSequenceRoutes(routes);
  AddTableRoutes(routes);
  AddReflectionRoutes(routes);  // Last, since it lists the others.
}

}  // namespace sdm::server
