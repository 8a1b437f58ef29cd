#pragma once

#include <string>

#include "server/storage/frames.h"

namespace sdm::server {

// Small, so that no input spends its time on filling a large memory.
inline constexpr size_t kFuzzBudgetBytes = 4 << 20;

// Puts valid frames around `state`, since a fuzzer would never get past a checksum.
inline std::string Sealed(absl::string_view state) {
  StringSink sink;
  FrameWriter frames(sink);
  frames.Append(state).IgnoreError();
  frames.Finish().IgnoreError();
  return std::move(sink.bytes());
}

}  // namespace sdm::server
