#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/status_macros.h"
#include "core/base/state_io.h"
#include "google/protobuf/message.h"

// The messages of proto/internal in snapshots and logs. One with a field or a case that this build
// does not know is refused, since to pass over that would give a wrong memory.
namespace sdm::server {

// Its length, then its bytes.
void PutMessage(const google::protobuf::Message& message, StateWriter& out);
// FAILED_PRECONDITION if a newer server wrote it.
absl::Status GetMessage(StateReader& in, google::protobuf::Message& message);

// Parses a message whose first oneof is the change. UNIMPLEMENTED if a newer server wrote it.
absl::Status ParseChange(absl::string_view bytes, google::protobuf::Message& change);

// The same on the heap, for a prepared change that refers to its values.
template <typename Change>
absl::StatusOr<std::shared_ptr<const Change>> ParseChange(absl::string_view bytes) {
  auto change = std::make_shared<Change>();
  SDM_RETURN_IF_ERROR(ParseChange(bytes, *change));
  return change;
}

// For settings that were stored, and that fail the checks of a create.
absl::Status AsDamage(const absl::Status& refusal);

}  // namespace sdm::server
