#pragma once

#include <string>

#include "absl/time/time.h"
#include "core/base/state_io.h"

namespace sdm::server {

// What never changes about a memory.
struct Identity {
  std::string name;
  std::string id;
  std::string kind;
  absl::Time create_time;

  void Save(StateWriter& out) const {
    out.PutString(name);
    out.PutString(id);
    out.PutString(kind);
    out.Put<int64_t>(absl::ToUnixMicros(create_time));
  }

  static Identity Load(StateReader& in) {
    constexpr size_t kMaxBytes = 64;
    return {in.GetString(kMaxBytes), in.GetString(kMaxBytes), in.GetString(kMaxBytes),
            absl::FromUnixMicros(in.Get<int64_t>())};
  }
};

}  // namespace sdm::server
