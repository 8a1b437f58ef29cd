#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"

// How time goes from one row to the next.
namespace sdm::rows {

std::vector<double> Differences(std::span<const double> times);

// How much time passes between rows.
class Pace {
 public:
  Pace() = default;  // Not known.
  explicit Pace(std::vector<double> steps);

  // The median step. 0 if it is not known.
  double usual() const { return usual_; }
  // Whether other rows can be held to the usual step, as those of irregular events cannot.
  bool is_regular() const { return usual_ > 0 && long_ <= kMostSpread * short_; }
  // False only if most steps are clearly longer than `step`, or most are clearly shorter.
  bool Fits(double step) const;

 private:
  static constexpr double kMostSpread = 2.5;  // Rounded times may step by one digit, or by two.

  double short_ = 0;  // The quartiles.
  double usual_ = 0;
  double long_ = 0;
};

// Continues a run of times: by a fixed step, by months, or through the hours and the days of the
// week that the run keeps to.
class Calendar {
 public:
  // A calendar looks no further back than so many rows.
  static constexpr size_t kRows = 8192;
  static constexpr uint32_t kAllDays = 0x7f;

  // `times` rise, and are plain numbers.
  static Calendar OfNumbers(std::span<const double> times);
  // `times` rise, and are seconds since 1970 by the local clock. `skipped_days` has bit 0 for
  // Monday, and holds unless the times show otherwise.
  static Calendar OfDates(std::span<const double> times, uint32_t skipped_days);

  // False if the times stand still.
  bool moves() const { return step_ > 0; }
  double step() const { return step_; }
  uint32_t skipped_days() const { return skipped_days_; }
  // Whether every time is a midnight.
  bool has_whole_days() const;
  // Whether the times keep to a time of day, rather than to the time that has passed.
  bool is_local() const;

  double Next();
  // How many times it has between two of its own. 0 if `to` is not one, or there are over `most`.
  size_t CountBetween(double from, double to, size_t most) const;

  void Save(StateWriter& out) const;
  static Calendar Load(StateReader& in);

 private:
  bool FindMonths(std::span<const double> times);
  void FindHours(std::span<const double> times);
  void FindDays(std::span<const double> times, uint32_t usual);
  double InMonthOf(double time, int64_t months_later) const;

  double origin_ = 0;
  double step_ = 0;
  uint32_t steps_ = 0;  // Taken since `origin_`.

  // With `months_`, a time is that day of its month or the month's last. From a weekend it moves
  // by `roll_` days at a time.
  int32_t months_ = 0;
  int32_t day_ = 1;
  int32_t roll_ = 0;

  uint32_t skipped_days_ = 0;
  // The first and the last time of each day, in seconds since midnight, unless they are equal.
  double opens_ = 0;
  double closes_ = 0;
};

}  // namespace sdm::rows
