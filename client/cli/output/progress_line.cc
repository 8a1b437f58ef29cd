#include "client/cli/output/progress_line.h"

#include <unistd.h>

#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace sdm::cli {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";

}  // namespace

void ProgressLine::Update(uint64_t done, uint64_t total) {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  if (absl::Now() - last_shown_ < (terminal ? absl::Milliseconds(250) : absl::Seconds(10))) return;
  last_shown_ = absl::Now();
  const std::string text =
      total == 0 ? absl::StrCat(done, " ", what_)
                 : absl::StrCat(done, " of ", total, " ", what_, " (", 100 * done / total, "%)");
  std::fprintf(stderr, "%s%s%s", terminal ? kEraseLine : "", text.c_str(), terminal ? "" : "\n");
  on_screen_ = terminal;
}

void ProgressLine::Clear() {
  if (std::exchange(on_screen_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace sdm::cli
