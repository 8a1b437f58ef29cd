#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if `expression`, an absl::Status, is an error.
#define SDM_RETURN_IF_ERROR(expression)                             \
  do {                                                              \
    if (absl::Status sdm_status = (expression); !sdm_status.ok()) { \
      return sdm_status;                                            \
    }                                                               \
  } while (false)

// Moves the value of `expression`, an absl::StatusOr, into `target`, or returns its error.
#define SDM_ASSIGN_OR_RETURN(target, expression) \
  SDM_ASSIGN_OR_RETURN_AS(SDM_JOIN(sdm_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SDM_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return std::move(result).status();      \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define SDM_JOIN(a, b) SDM_JOIN_EXPANDED(a, b)
#define SDM_JOIN_EXPANDED(a, b) a##b
