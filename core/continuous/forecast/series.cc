#include "core/continuous/forecast/series.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/continuous/types/real_rows.h"

namespace sdm {
namespace {

// A move is wild if it is this many times the largest of the usual ones.
constexpr double kWild = 3;

// The largest of `sizes` once a few, and one in a hundred, are set aside.
double LargestUsual(std::vector<double> sizes, size_t few) {
  const auto largest = sizes.end() - 1 - std::ssize(sizes) / 100 - static_cast<ptrdiff_t>(few);
  std::ranges::nth_element(sizes, largest);
  return *largest;
}

std::vector<size_t> KnownRows(const Series& series) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < series.size(); ++row) {
    if (!std::isnan(series[row])) rows.push_back(row);
  }
  return rows;
}

// A code for "no reading", such as -9999, may be too common to stand out as a spike. It is one
// value, far below or very far above all the others.
void RemoveCodes(Series& series) {
  for (const double side : {-1, 1}) {
    double code = -kMaxMagnitude;
    for (const double value : series) code = std::fmax(code, side * value);
    std::vector<double> others;
    for (const double value : series) {
      if (side * value < code) others.push_back(side * value);
    }
    if (code <= 0 || others.size() < std::max(kRowsToJudge, series.size() / 2)) continue;
    const auto [low, high] = std::ranges::minmax(others);
    if (high > low && code - high > (side < 0 ? 3 : 30) * (high - low)) {
      std::ranges::replace(series, side * code, NAN);
    }
  }
}

// The places of the values that leap from their neighbours far more than the others do, in order.
std::vector<size_t> FindSpikes(std::span<const double> values) {
  const size_t count = values.size();
  // From the median of the five values around, so that a pair of wild ones shows too.
  std::vector<double> leaps(count);
  std::vector<double> steps(count);
  for (size_t i = 0; i < count; ++i) {
    std::array<double, 5> around;
    std::copy_n(&values[std::clamp<size_t>(i, 2, count - 3) - 2], around.size(), around.begin());
    std::ranges::sort(around);
    leaps[i] = std::abs(values[i] - around[2]);
    if (i > 0) steps[i] = std::abs(values[i] - values[i - 1]);
  }
  // Few values tell only roughly how large the usual moves get.
  const double factor = kWild * std::sqrt(std::max(1.0, 48.0 / count));
  const double usual_step = LargestUsual(steps, 4);
  const double limit = std::max(factor * LargestUsual(leaps, 2), usual_step);
  std::vector<size_t> spikes;
  for (size_t i = 0; i < count && limit > 0; ++i) {
    // At an end the median lies two steps away.
    const bool at_end = i < 2 || i + 2 >= count;
    if (leaps[i] <= (at_end ? std::max(limit, factor * usual_step) : limit)) continue;
    // Beside a jump, a slope alone takes a value a little way from the median.
    if (2 * leaps[i] >= std::max(steps[i], steps[std::min(i + 1, count - 1)])) spikes.push_back(i);
  }
  // A series may gather speed at an end. A step there is no spike if it carries on an ordinary one.
  const auto check_end = [&](size_t i, size_t inner, size_t innermost) {
    const double growth = (values[i] - values[inner]) / (values[inner] - values[innermost]);
    if (growth > 0 && growth <= kWild && !std::ranges::binary_search(spikes, inner)) {
      std::erase(spikes, i);
    }
  };
  for (const size_t i : {1, 0}) {
    check_end(i, i + 1, i + 2);
    check_end(count - 1 - i, count - 2 - i, count - 3 - i);
  }
  return spikes;
}

// Of the values' sizes. A typical size is added first, so that those near 0 do not stand out.
std::vector<double> Logarithms(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  std::vector<double> positive = values;
  std::erase(positive, 0.0);
  const double typical = Quantile(std::move(positive), 0.5);
  for (double& value : values) value = std::log(typical + value);
  return values;
}

// The median step into each place in the season.
Series UsualSteps(const Series& series, size_t season) {
  Series usual(season);
  for (size_t place = 1; place <= season; ++place) {
    std::vector<double> steps;
    for (size_t row = place; row < series.size(); row += season) {
      if (const double step = series[row] - series[row - 1]; !std::isnan(step))
        steps.push_back(step);
    }
    usual[place % season] = Quantile(std::move(steps), 0.5);
  }
  return usual;
}

void Interpolate(Series& series) {
  const std::vector<size_t> known = KnownRows(series);
  if (known.empty()) return series.assign(series.size(), 0);
  std::fill_n(series.begin(), known.front(), series[known.front()]);
  std::ranges::fill(std::span(series).subspan(known.back()), double{series[known.back()]});
  for (size_t i = 1; i < known.size(); ++i) {
    const size_t from = known[i - 1];
    const size_t to = known[i];
    for (size_t row = from + 1; row < to; ++row) {
      series[row] = std::lerp(series[from], series[to], 1.0 * (row - from) / (to - from));
    }
  }
}

}  // namespace

Series ColumnOf(std::span<const double> rows, size_t width, size_t column) {
  Series series(rows.size() / width);
  for (size_t row = 0; row < series.size(); ++row) series[row] = rows[row * width + column];
  return series;
}

double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

double MeanStep(std::span<const double> series) {
  double sum = 0;
  size_t count = 0;
  for (size_t row = 1; row < series.size(); ++row) {
    const double step = std::abs(series[row] - series[row - 1]);
    if (std::isnan(step)) continue;
    sum += step;
    ++count;
  }
  return count > 0 ? sum / count : 0;
}

void Unwrap(std::span<double> series, double start, double period) {
  for (double& value : series) {
    if (!std::isnan(value)) start = value = NearestTurn(value, start, period);
  }
}

void RemoveSpikes(Series& series) {
  RemoveCodes(series);
  const std::vector<size_t> known = KnownRows(series);
  if (known.size() < kRowsToJudge) return;
  std::vector<double> values(known.size());
  std::ranges::transform(known, values.begin(), [&](size_t row) { return series[row]; });
  const std::vector<size_t> spikes = FindSpikes(values);
  if (spikes.empty()) return;
  // Amounts such as rain or sales move the more, the larger they are. A spike among them must stand
  // out in their logarithms too.
  const auto [low, high] = std::ranges::minmax(values);
  const std::vector<size_t> also =
      low < 0 && high > 0 ? spikes : FindSpikes(Logarithms(std::move(values)));
  for (const size_t i : spikes) {
    if (std::ranges::binary_search(also, i)) series[known[i]] = NAN;
  }
}

void RemoveLevelShifts(Series& series, size_t season) {
  const std::vector<size_t> known = KnownRows(series);
  if (known.size() < std::max(kRowsToJudge, 4 * season)) return;
  const Series usual = season > 0 ? UsualSteps(series, season) : Series{0};
  std::vector<double> shifts(known.size());
  std::vector<double> sizes(known.size());
  for (size_t i = 1; i < known.size(); ++i) {
    const size_t rows = known[i] - known[i - 1];
    // Spikes that only a season shows are still there, and one may be at the end.
    if (season > 0 && (rows > 1 || i + 3 > known.size())) continue;
    shifts[i] = series[known[i]] - series[known[i - 1]] - usual[known[i] % usual.size()];
    sizes[i] = std::abs(shifts[i]) / rows;
  }
  const double limit = kWild * LargestUsual(sizes, 2);
  // Steps that are many, or the only moves, are what the series does.
  if (limit == 0 || std::ranges::count_if(sizes, [&](double size) { return size > limit; }) > 4) {
    return;
  }
  for (size_t i = known.size() - 1; i > 0; --i) {
    if (sizes[i] <= limit) continue;
    for (size_t j = 0; j < i; ++j) series[known[j]] = Bounded(series[known[j]] + shifts[i]);
  }
}

void Bridge(Series& series, size_t season) {
  if (std::ranges::none_of(series, [](double value) { return std::isnan(value); })) return;
  if (season == 0 || series.size() <= season) return Interpolate(series);
  Series shape(series.size());
  for (size_t row = 0; row < series.size(); ++row) {
    if (row < season) {
      shape[row] = row + season < series.size() ? series[row + season] : NAN;
    } else {
      shape[row] = std::isnan(series[row - season]) ? shape[row - season] : series[row - season];
    }
  }
  Interpolate(shape);
  Series offsets(series.size());
  for (size_t row = 0; row < series.size(); ++row) offsets[row] = series[row] - shape[row];
  Interpolate(offsets);
  for (size_t row = 0; row < series.size(); ++row) {
    if (std::isnan(series[row])) series[row] = Bounded(shape[row] + offsets[row]);
  }
}

}  // namespace sdm
