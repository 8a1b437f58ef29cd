#pragma once

#include <string>

#include "absl/time/time.h"
#include "internal/snapshot.pb.h"

namespace sdm::server {

// Which memory this is. Only its name can change.
struct Identity {
  std::string name;
  std::string id;
  std::string kind;
  absl::Time create_time;

  static Identity From(const stored::Identity& message) {
    return {message.name(), message.id(), message.kind(),
            absl::FromUnixMicros(message.create_micros())};
  }

  stored::Identity ToMessage() const {
    stored::Identity message;
    message.set_name(name);
    message.set_id(id);
    message.set_kind(kind);
    message.set_create_micros(absl::ToUnixMicros(create_time));
    return message;
  }
};

}  // namespace sdm::server
