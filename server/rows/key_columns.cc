#include "server/rows/key_columns.h"

#include <algorithm>
#include <cmath>
#include <numeric>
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

// Such as "trial" or "track_no".
bool IsRecordingName(absl::string_view name) {
  return absl::c_linear_search(kRecordingWords, FirstWord(name));
}

// Such as "store" or "unique_id". A column of numbers that is called "sensor" may be its readings.
bool IsSeriesName(absl::string_view name, bool is_text) {
  const std::string loose = LooseName(name);
  absl::string_view stem = loose;
  const bool is_id = absl::ConsumeSuffix(&stem, "id") || absl::ConsumeSuffix(&stem, "nbr") ||
                     absl::ConsumeSuffix(&stem, "name");
  return loose == "id" || ((is_id || is_text) && (absl::c_linear_search(kSeriesWords, stem) ||
                                                  absl::c_linear_search(kRecordingWords, stem)));
}

bool IsText(const KeyColumn& column) { return column.kind == KeyColumn::Kind::kText; }

bool HasIdName(const KeyColumn& column) {
  return IsRecordingName(column.name) || IsSeriesName(column.name, IsText(column));
}

// Whether the series follow each other in a fixed round, as sensors that are polled do.
bool AreRoundRobin(const Grouping& series) {
  size_t regular = 0;
  for (size_t group = 0; group < series.size(); ++group) {
    const std::span<const uint32_t> rows = series[group];
    for (size_t i = 1; i < rows.size(); ++i) regular += rows[i] - rows[i - 1] == series.size();
  }
  return series.size() > 1 && 3 * regular > 2 * series.rows.size();
}

size_t MostRowsAtOneTime(std::span<const double> times) {
  std::vector<double> sorted(times.begin(), times.end());
  std::ranges::sort(sorted);
  size_t most = 0;
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::upper_bound(first, sorted.end(), *first);
    most = std::max<size_t>(most, end - std::exchange(first, end));
  }
  return most;
}

Grouping CutWhereKeysChange(const Keys& keys, std::vector<uint32_t> rows) {
  Grouping grouping{.rows = std::move(rows)};
  for (size_t i = 1; i < grouping.rows.size(); ++i) {
    const auto changes = [&](const KeyColumn* key) {
      return key->values[grouping.rows[i]] != key->values[grouping.rows[i - 1]];
    };
    if (std::ranges::any_of(keys, changes)) grouping.ends.push_back(i);
  }
  grouping.ends.push_back(grouping.rows.size());
  return grouping;
}

}  // namespace

Grouping GroupByRun(const Keys& keys, size_t rows) {
  std::vector<uint32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  return CutWhereKeysChange(keys, std::move(order));
}

Grouping GroupByValue(const Keys& keys, size_t rows) {
  Grouping runs = GroupByRun(keys, rows);
  if (runs.size() == 1) return runs;
  for (const KeyColumn* key : keys) {
    std::ranges::stable_sort(runs.rows, {}, [&](uint32_t row) { return key->values[row]; });
  }
  const Grouping sorted = CutWhereKeysChange(keys, std::move(runs.rows));
  std::vector<size_t> arrival(sorted.size());
  std::iota(arrival.begin(), arrival.end(), 0);
  std::ranges::sort(arrival, {}, [&](size_t group) { return sorted[group].front(); });
  Grouping grouping;
  grouping.rows.reserve(rows);
  for (const size_t group : arrival) {
    grouping.rows.insert(grouping.rows.end(), sorted[group].begin(), sorted[group].end());
    grouping.ends.push_back(grouping.rows.size());
  }
  return grouping;
}

std::vector<double> ValuesAt(std::span<const double> values, std::span<const uint32_t> rows) {
  std::vector<double> found(rows.size());
  std::ranges::transform(rows, found.begin(), [&](uint32_t row) { return values[row]; });
  return found;
}

size_t CountRepeats(std::vector<double> times) {
  std::ranges::sort(times);
  return times.end() - std::unique(times.begin(), times.end());
}

size_t CountRepeats(std::span<const double> times, const Grouping& grouping) {
  size_t repeats = 0;
  for (size_t group = 0; group < grouping.size(); ++group) {
    repeats += CountRepeats(ValuesAt(times, grouping[group]));
  }
  return repeats;
}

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

bool IsKeyName(absl::string_view name) {
  return IsClockName(name) || IsCounterName(name) || IsRecordingName(name) ||
         IsSeriesName(name, /*is_text=*/true);
}

Keys FindNamedSeries(const Keys& columns, size_t rows) {
  Keys series;
  const Grouping all = GroupByRun({}, rows);
  for (const KeyColumn* column : columns) {
    if ((!IsText(*column) && column->kind != KeyColumn::Kind::kNumber) || !HasIdName(*column)) {
      continue;
    }
    if (Steps(column->values, all).HasLongRuns() || (IsSeriesName(column->name, IsText(*column)) &&
                                                     AreRoundRobin(GroupByValue({column}, rows)))) {
      series.push_back(column);
    }
  }
  return series;
}

size_t SplitRepeatedTimes(std::span<const double> times, const Keys& columns, Keys& series) {
  constexpr size_t kMostColumns = 3;
  const size_t rows = times.size();
  const size_t at_first = CountRepeats(times, GroupByValue(series, rows));
  if (10 * at_first <= rows) return at_first;
  // Any column that varies enough tells rows apart. Series are about as many as share a time.
  const size_t most_series = 2 * MostRowsAtOneTime(times);
  Keys chosen = series;
  for (size_t repeats = at_first; chosen.size() < series.size() + kMostColumns;) {
    Keys best;
    for (const KeyColumn* column : columns) {
      if (!IsText(*column) && !column->is_whole) continue;
      Keys tried = chosen;
      tried.push_back(column);
      const Grouping grouping = GroupByValue(tried, rows);
      if (grouping.size() > (HasIdName(*column) ? std::max(rows / 2, most_series) : most_series)) {
        continue;
      }
      if (const size_t left = CountRepeats(times, grouping); left < repeats) {
        repeats = left;
        best = std::move(tried);
      }
    }
    if (best.empty()) break;
    chosen = std::move(best);
    if (50 * repeats > rows) continue;
    series = std::move(chosen);
    return repeats;
  }
  return at_first;
}

}  // namespace sdm::rows
