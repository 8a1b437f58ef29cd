#pragma once

#include <string>
#include <utility>

#include "sdm/connection.h"

namespace sdm::client {

// What the clients of all kinds of memory share. `Memory` is the class that derives from it. If the
// memory is deleted, calls fail even once its name is used again.
//
// Thread-safe.
template <typename Memory, typename Description, typename Config>
class MemoryHandle {
 public:
  static absl::StatusOr<Memory> Create(const Connection& connection, const std::string& name,
                                       const Config& config);
  static absl::StatusOr<Memory> Open(const Connection& connection, const std::string& name);

  // As it was when created or opened.
  const Description& description() const { return description_; }
  // As it is now.
  absl::StatusOr<Description> Stats() const;

 protected:
  MemoryHandle(Connection connection, Description description)
      : connection_(std::move(connection)), description_(std::move(description)) {}

  Connection connection_;
  Description description_;
};

}  // namespace sdm::client
