#include "server/rows/calendar.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/time/civil_time.h"
#include "server/rows/dates.h"

namespace sdm::rows {
namespace {

constexpr double kDay = kSecondsPerDay;
constexpr double kMonth = 365.25 * kDay / 12;
constexpr uint32_t kWeekend = 0x60;
constexpr absl::CivilDay kEpoch(1970, 1, 1);
// About 300,000 years, far inside what a day's number can hold.
constexpr double kMostSeconds = 1e13;

int64_t DayOf(double time) {
  return static_cast<int64_t>(std::floor(std::clamp(time, -kMostSeconds, kMostSeconds) / kDay));
}
double TimeOfDay(double time) { return time - std::floor(time / kDay) * kDay; }
// 1970 began on a Thursday.
uint32_t WeekdayBit(int64_t day) { return 1U << ((day + 3) % 7 + 7) % 7; }

}  // namespace

std::vector<double> Differences(std::span<const double> times) {
  std::vector<double> steps;
  for (size_t i = 1; i < times.size(); ++i) steps.push_back(times[i] - times[i - 1]);
  return steps;
}

Pace::Pace(std::vector<double> steps) {
  if (steps.size() < 2) return;  // A lone step may be a weekend.
  std::ranges::sort(steps);
  short_ = steps[steps.size() / 4];
  usual_ = steps[steps.size() / 2];
  long_ = steps[steps.size() - 1 - steps.size() / 4];
}

bool Pace::Fits(double step) const {
  constexpr double kSlack = 1.25;  // For jitter, rounding, and months of 28 to 31 days.
  return usual_ == 0 || step == 0 || (short_ <= step * kSlack && long_ >= step / kSlack);
}

Calendar Calendar::OfNumbers(std::span<const double> times) {
  Calendar calendar;
  std::vector<double> steps = Differences(times);
  if (steps.empty()) return calendar;
  const auto middle = steps.begin() + (steps.size() - 1) / 2;
  std::ranges::nth_element(steps, middle);
  const double usual = *middle;
  const bool has_gaps =
      std::ranges::any_of(steps, [&](double step) { return std::abs(step - usual) > usual / 2; });
  calendar.origin_ = times.back();
  // Times are often rounded, as with 120 frames a second to four decimals. The mean undoes that.
  calendar.step_ = has_gaps ? usual : (times.back() - times.front()) / steps.size();
  return calendar;
}

Calendar Calendar::OfDates(std::span<const double> times, uint32_t skipped_days) {
  Calendar calendar = OfNumbers(times);
  if (!calendar.moves()) return calendar;
  const std::vector<double> steps = Differences(times);
  // The mean would take an hour that the clocks have skipped, or a holiday, for rounding.
  if (const Pace pace(steps);
      pace.usual() >= 60 && 2 * std::ranges::count(steps, pace.usual()) > std::ssize(steps)) {
    calendar.step_ = pace.usual();
  }
  if (calendar.FindMonths(times)) return calendar;
  calendar.FindHours(times);
  calendar.FindDays(times, skipped_days);
  if (std::ranges::all_of(times, [](double time) { return TimeOfDay(time) == 0; })) {
    calendar.step_ = std::max(1.0, std::round(calendar.step_ / kDay)) * kDay;
  }
  return calendar;
}

bool Calendar::FindMonths(std::span<const double> times) {
  constexpr size_t kRowsToTellFrom = 36;
  const double months = std::round(step_ / kMonth);
  if (months < 1 || months > 1200 || std::abs(step_ - months * kMonth) > 3.5 * kDay) return false;
  times = times.last(std::min(times.size(), kRowsToTellFrom));
  const auto day_in_month = [](double time) { return (kEpoch + DayOf(time)).day(); };
  const auto [least, most] = std::ranges::minmax(times, {}, day_in_month);
  months_ = static_cast<int32_t>(months);
  for (const auto& [day, roll] : {std::pair(31, 0),
                                  {day_in_month(most), 0},
                                  {31, -1},
                                  {1, 1},
                                  {day_in_month(least), 1},
                                  {day_in_month(most), -1}}) {
    day_ = day;
    roll_ = roll;
    const auto fits = [&](double time) { return DayOf(InMonthOf(time, 0)) == DayOf(time); };
    if (std::ranges::all_of(times, fits)) return true;
  }
  // Four weeks, or thirty days, are no month.
  const std::vector<double> steps = Differences(times);
  if (std::ranges::count(steps, steps.back()) == std::ssize(steps)) months_ = 0;
  day_ = day_in_month(times.back());
  roll_ = 0;
  return months_ > 0;
}

double Calendar::InMonthOf(double time, int64_t months_later) const {
  const absl::CivilMonth month = absl::CivilMonth(kEpoch + DayOf(time)) + months_later;
  int64_t day =
      std::min(absl::CivilDay(month) + (day_ - 1), absl::CivilDay(month + 1) - 1) - kEpoch;
  while (roll_ != 0 && (WeekdayBit(day) & kWeekend) != 0) day += roll_;
  return static_cast<double>(day) * kDay + TimeOfDay(time);
}

void Calendar::FindHours(std::span<const double> times) {
  const auto [first, last] = std::ranges::minmax(times, {}, TimeOfDay);
  const double opens = TimeOfDay(first);
  const double closes = TimeOfDay(last);
  const auto is_night = [&](double evening, double morning) {
    return TimeOfDay(evening) == closes && TimeOfDay(morning) == opens;
  };
  if (opens < closes && kDay - (closes - opens) > 1.5 * step_ &&
      std::ranges::adjacent_find(times, is_night) != times.end()) {
    opens_ = opens;
    closes_ = closes;
  }
}

void Calendar::FindDays(std::span<const double> times, uint32_t usual) {
  if (step_ > 4.5 * kDay) return;
  uint32_t seen = 0;
  int64_t days = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    seen |= WeekdayBit(DayOf(times[i]));
    days += i == 0 || DayOf(times[i]) != DayOf(times[i - 1]);
  }
  const int64_t span = DayOf(times.back()) - DayOf(times.front()) + 1;
  uint32_t passed = 0;
  for (int64_t i = 0; i < std::min<int64_t>(span, 7); ++i) {
    passed |= WeekdayBit(DayOf(times.front()) + i);
  }
  // One weekend is proof enough, but another day may be a holiday until it is absent twice.
  uint32_t skipped = passed & ~seen;
  if (span < 14) skipped = (skipped & kWeekend) == kWeekend ? kWeekend : 0;
  // Rows that come every other day, or at random, leave days out by chance.
  if (10 * 7 * days < 7 * span * (7 - std::popcount(skipped))) skipped = 0;
  if (span < 14 && (usual & seen) == 0) skipped |= usual;
  skipped_days_ = skipped;
  if (skipped != 0) step_ = std::min(step_, kDay);
}

bool Calendar::has_whole_days() const {
  return TimeOfDay(origin_) == 0 && (months_ > 0 || TimeOfDay(step_) == 0);
}

bool Calendar::is_local() const { return step_ >= kDay || opens_ < closes_; }

double Calendar::Next() {
  ++steps_;
  if (months_ > 0) return InMonthOf(origin_, int64_t{months_} * steps_);
  const double plain = origin_ + step_ * steps_;
  double time = plain;
  if (const double hour = TimeOfDay(time); opens_ < closes_ && hour > closes_ + step_ / 2) {
    time += kDay - hour + opens_;
  } else if (opens_ < closes_ && hour < opens_ - step_ / 2) {
    time += opens_ - hour;
  }
  for (int i = 0; i < 7 && (WeekdayBit(DayOf(time)) & skipped_days_) != 0; ++i) time += kDay;
  if (time != plain) {
    origin_ = time;
    steps_ = 0;
  }
  return time;
}

size_t Calendar::CountBetween(double from, double to, size_t most) const {
  Calendar calendar = *this;
  calendar.origin_ = from;
  calendar.steps_ = 0;
  for (size_t count = 0; count <= most; ++count) {
    const double rest = to - calendar.Next();
    if (rest < step_ / 4) return rest > -step_ / 4 ? count : 0;
  }
  return 0;
}

void Calendar::Save(StateWriter& out) const {
  out.PutArray<double>(std::array{origin_, step_, opens_, closes_});
  out.PutArray<uint32_t>(std::array{steps_, skipped_days_});
  out.PutArray<int32_t>(std::array{months_, day_, roll_});
}

Calendar Calendar::Load(StateReader& in) {
  Calendar calendar;
  for (double* value : {&calendar.origin_, &calendar.step_, &calendar.opens_, &calendar.closes_}) {
    *value = in.Get<double>();
    in.Require(std::abs(*value) <= 1e101, "a time is out of range");
  }
  calendar.steps_ = in.Get<uint32_t>();
  calendar.skipped_days_ = in.Get<uint32_t>();
  for (int32_t* value : {&calendar.months_, &calendar.day_, &calendar.roll_}) {
    *value = in.Get<int32_t>();
  }
  in.Require(calendar.months_ >= 0 && calendar.months_ <= 1200 && calendar.day_ >= 1 &&
                 calendar.day_ <= 31 && calendar.roll_ >= -1 && calendar.roll_ <= 1,
             "a month is out of range");
  return calendar;
}

}  // namespace sdm::rows
