#include "client/cli/sequence/forecast_chart.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/printable.h"

namespace sdm::cli {
namespace {

constexpr size_t kWidth = 66;
constexpr size_t kHeight = 15;

// A grid of characters over `rows` of time and the values from `low` to `high`.
class Canvas {
 public:
  Canvas(size_t rows, double low, double high) : rows_(rows), low_(low), high_(high) {}

  size_t ColumnOf(size_t row) const { return row * kWidth / rows_; }

  // Fills a row's columns between two values.
  void Mark(size_t row, double from, double to, const char* mark) {
    const size_t end = std::max(ColumnOf(row + 1), ColumnOf(row) + 1);
    for (size_t line = LineOf(to); line <= LineOf(from); ++line) {
      for (size_t column = ColumnOf(row); column < end; ++column) cells_[line][column] = mark;
    }
  }

  std::string Text() const {
    std::string text;
    for (size_t line = 0; line < kHeight; ++line) {
      const double value = std::lerp(high_, low_, static_cast<double>(line) / (kHeight - 1));
      text += line % (kHeight / 2) == 0 ? absl::StrFormat("%12.6g ┤", value) : "             │";
      absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(absl::StrJoin(cells_[line], "")),
                      "\n");
    }
    return text;
  }

 private:
  size_t LineOf(double value) const {
    if (high_ == low_) return kHeight / 2;
    return std::lround(std::clamp((high_ - value) / (high_ - low_), 0.0, 1.0) * (kHeight - 1));
  }

  size_t rows_;
  double low_;
  double high_;
  std::vector<std::vector<std::string>> cells_{kHeight, std::vector<std::string>(kWidth, " ")};
};

}  // namespace

std::string ForecastChart(const ChartData& data) {
  const size_t steps = data.forecast.size();
  const size_t shown =
      std::min(data.past.size(), std::max(steps, kWidth - std::min(steps, kWidth)));
  const std::span<const double> past = data.past.last(shown);
  double low = std::ranges::min(data.lows);
  double high = std::ranges::max(data.highs);
  for (const double value : past) {
    low = std::fmin(low, value);
    high = std::fmax(high, value);
  }
  Canvas canvas(shown + steps, low, high);
  for (size_t i = 0; i < steps; ++i) canvas.Mark(shown + i, data.lows[i], data.highs[i], "░");
  for (size_t i = 0; i < shown; ++i) {
    if (!std::isnan(past[i])) canvas.Mark(i, past[i], past[i], "•");
  }
  for (size_t i = 0; i < steps; ++i)
    canvas.Mark(shown + i, data.forecast[i], data.forecast[i], "●");
  return absl::StrFormat("%s\n%s%14s%-*s%s\n", Printable(data.title), canvas.Text(), "", kWidth / 2,
                         absl::StrCat("• the last ", shown, " rows"),
                         absl::StrCat("● the next ", steps, "  ░ their interval"));
}

}  // namespace sdm::cli
