#include "server/rows/key_column.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/column_names.h"

namespace sdm::rows {
namespace {

constexpr absl::string_view kClockWords[] = {"t",      "ts",      "ds",     "ms",   "sec", "secs",
                                             "second", "seconds", "minute", "hour", "day", "week",
                                             "month",  "elapsed", "year",   "zeit"};
constexpr absl::string_view kCounterWords[] = {
    "i",   "j",     "k",    "n",    "no",     "nr",    "id",        "idx",     "index",
    "row", "frame", "step", "tick", "sample", "epoch", "iteration", "unnamed", "count"};
constexpr absl::string_view kRecordingWords[] = {"id",      "recording", "trial",    "take",
                                                 "episode", "track",     "session",  "trajectory",
                                                 "subject", "series",    "sequence", "run"};
constexpr absl::string_view kSeriesWords[] = {
    "unique", "store",  "shop",   "item",    "product", "sku",    "sensor", "device",  "meter",
    "host",   "symbol", "ticker", "station", "agent",   "person", "object", "vehicle", "particle"};

}  // namespace

Steps::Steps(std::span<const double> values, const Grouping& grouping) {
  for (size_t group = 0; group < grouping.size(); ++group) {
    in_group_ = 0;
    for (const uint32_t row : grouping[group]) Add(values[row]);
  }
}

void Steps::Add(double value) {
  if (in_group_ > 0) {
    const double step = value - last_;
    if (total_++ == 0) first_step_ = step;
    rises_ += step > 0;
    falls_ += step < 0;
    even_ = even_ && std::abs(step - first_step_) < 0.02 * std::abs(step);
    // A clock that restarts falls by more than a tick.
    restarts_ += in_group_ > 1 && value < before_last_ && before_last_ < last_;
  }
  ++in_group_;
  before_last_ = std::exchange(last_, value);
}

std::string FirstWord(absl::string_view name) {
  const auto end = std::ranges::find_if(
      name, [](unsigned char c) { return c < 0x80 && !absl::ascii_isalpha(c); });
  return absl::AsciiStrToLower(name.substr(0, end - name.begin()));
}

bool IsClockName(absl::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return absl::c_linear_search(kClockWords, FirstWord(name)) || absl::StrContains(lower, "time") ||
         absl::StartsWith(lower, "date");
}

bool IsCounterName(absl::string_view name) {
  return absl::c_linear_search(kCounterWords, FirstWord(name)) || absl::StartsWith(name, "#");
}

bool IsRecordingName(absl::string_view name) {
  return absl::c_linear_search(kRecordingWords, FirstWord(name));
}

bool IsSeriesName(absl::string_view name, bool is_text) {
  const std::string loose = LooseName(name);
  absl::string_view stem = loose;
  const bool is_id = absl::ConsumeSuffix(&stem, "id") || absl::ConsumeSuffix(&stem, "nbr") ||
                     absl::ConsumeSuffix(&stem, "name");
  return loose == "id" || ((is_id || is_text) && (absl::c_linear_search(kSeriesWords, stem) ||
                                                  absl::c_linear_search(kRecordingWords, stem)));
}

}  // namespace sdm::rows
