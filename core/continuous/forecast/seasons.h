#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/continuous/forecast/series.h"

namespace sdm {

// Those that clocks and calendars make, such as the hours of a day or the days of a year.
inline constexpr std::array<size_t, 15> kCalendarSeasons = {4,   7,   12,  24,  48,  52,  60,  96,
                                                            144, 168, 288, 336, 365, 672, 1440};

// The periods, in rows, with which the recordings seem to repeat: none, one, or a short and a long
// one. None is above `longest`. The recordings have no gaps.
std::vector<size_t> FindSeasons(std::span<const Series> recordings, size_t longest);

}  // namespace sdm
