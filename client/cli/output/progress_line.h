#pragma once

#include <cstdint>
#include <string>

#include "absl/time/clock.h"
#include "sdm/connection.h"

namespace sdm::cli {

// Shows on standard error how long work is getting on: in place at a terminal, and elsewhere as a
// line every ten seconds. Short work shows nothing. Not thread-safe.
class ProgressLine {
 public:
  // As in "rows written".
  explicit ProgressLine(std::string what) : what_(std::move(what)) {}
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  // `total` is 0 where it is not known.
  void Update(uint64_t done, uint64_t total);
  // Call before printing anything else.
  void Clear();

  client::Progress callback() {
    return [this](uint64_t done, uint64_t total) { Update(done, total); };
  }

 private:
  const std::string what_;
  absl::Time last_shown_ = absl::Now();
  bool on_screen_ = false;
};

}  // namespace sdm::cli
