#pragma once

#include <span>
#include <string>

namespace sdm::cli {

// One column of one series. The last three have a value for each step, and `past` may have NaN.
struct ChartData {
  std::string title;
  std::span<const double> past;
  std::span<const double> forecast;
  std::span<const double> lows;
  std::span<const double> highs;
};

// The recent past, the forecast and its interval, as lines of at most 80 characters.
std::string ForecastChart(const ChartData& data);

}  // namespace sdm::cli
