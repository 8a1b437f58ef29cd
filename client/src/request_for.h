#pragma once

#include "sdm/v1/memory.pb.h"

namespace sdm::client {

// A request to this very memory, and never to a later one of its name.
template <typename Request>
Request RequestFor(const v1::Memory& memory) {
  Request request;
  request.set_name(memory.name());
  request.set_memory_id(memory.id());
  return request;
}

}  // namespace sdm::client
