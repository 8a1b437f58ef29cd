#include "server/rows/series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "server/rows/timeline.h"

namespace sdm::rows {
namespace {

bool IsText(const KeyColumn& column) { return column.kind == KeyColumn::Kind::kText; }

bool HasIdName(const KeyColumn& column) {
  return IsRecordingName(column.name) || IsSeriesName(column.name, IsText(column));
}

// Whether the series follow each other in a fixed round, as sensors that are polled do.
bool TakeTurns(const Grouping& series) {
  size_t regular = 0;
  for (size_t group = 0; group < series.size(); ++group) {
    const std::span<const uint32_t> rows = series[group];
    for (size_t i = 1; i < rows.size(); ++i) regular += rows[i] - rows[i - 1] == series.size();
  }
  return series.size() > 1 && 3 * regular > 2 * series.rows.size();
}

// The most rows that share one time.
size_t Crowd(std::span<const double> times) {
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

Keys FindNamedSeries(const Keys& columns, size_t rows) {
  Keys series;
  const Grouping all = GroupByRun({}, rows);
  for (const KeyColumn* column : columns) {
    if ((!IsText(*column) && column->kind != KeyColumn::Kind::kNumber) || !HasIdName(*column)) {
      continue;
    }
    if (Steps(column->values, all).HasLongRuns() ||
        (IsSeriesName(column->name, IsText(*column)) && TakeTurns(GroupByValue({column}, rows)))) {
      series.push_back(column);
    }
  }
  return series;
}

size_t CountRepeats(std::span<const double> times, const Grouping& grouping) {
  size_t repeats = 0;
  for (size_t group = 0; group < grouping.size(); ++group) {
    std::vector<double> own;
    own.reserve(grouping[group].size());
    for (const uint32_t row : grouping[group]) own.push_back(times[row]);
    repeats += CountRepeats(std::move(own));
  }
  return repeats;
}

size_t ExplainRepeats(std::span<const double> times, const Keys& columns, Keys& series) {
  constexpr size_t kMostColumns = 3;
  const size_t rows = times.size();
  const size_t at_first = CountRepeats(times, GroupByValue(series, rows));
  if (10 * at_first <= rows) return at_first;
  // Any column that varies enough tells rows apart. Series are about as many as share a time.
  const size_t most_series = 2 * Crowd(times);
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
