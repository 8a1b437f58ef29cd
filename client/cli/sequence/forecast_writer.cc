#include "client/cli/sequence/forecast_writer.h"

#include <algorithm>
#include <cmath>

#include "absl/time/time.h"
#include "common/status_macros.h"

namespace sdm::cli {
namespace {

constexpr double kDay = 86'400;
constexpr double kMonth = 365.25 * kDay / 12;

// Times are often rounded, as with 120 frames a second to four decimals. The mean step undoes that.
double StepOf(const std::vector<double>& times) {
  const double usual = UsualStep(times);
  if (usual == 0) return 0;
  const double mean = (times.back() - times.front()) / (times.size() - 1);
  const bool has_gaps = std::ranges::adjacent_find(times, [&](double a, double b) {
                          return std::abs(b - a - usual) > 0.5 * usual;
                        }) != times.end();
  return has_gaps ? usual : mean;
}

std::string DateAfter(double last, double step, uint64_t steps) {
  const absl::TimeZone utc = absl::UTCTimeZone();
  const absl::Time start = absl::FromUnixMicros(std::llround(last * 1e6));
  const double months = std::round(step / kMonth);
  if (months >= 1 && std::abs(step - months * kMonth) < 3 * kDay && step != 28 * kDay) {
    const absl::CivilDay day = absl::ToCivilDay(start, utc);
    const absl::CivilMonth month = absl::CivilMonth(day) + std::llround(months * steps);
    const int last_day = (absl::CivilDay(month + 1) - 1).day();
    const int wanted = (day + 1).day() == 1 ? last_day : std::min(day.day(), last_day);
    return absl::FormatCivilTime(absl::CivilDay(month) + (wanted - 1));
  }
  const absl::Time time = start + absl::Microseconds(std::round(step * 1e6 * steps));
  // A time without a date was read as one on the first day of 1970.
  if (last >= 0 && last < kDay && step < kDay) return absl::FormatTime("%H:%M:%E*S", time, utc);
  const bool whole_days = std::fmod(last, kDay) == 0 && std::fmod(step, kDay) == 0;
  return absl::FormatTime(whole_days ? "%E4Y-%m-%d" : "%E4Y-%m-%dT%H:%M:%E*SZ", time, utc);
}

}  // namespace

ForecastWriter::ForecastWriter(const TrajectoryFile& cue, OutputFile& out, bool with_distance)
    : cue_(cue),
      csv_(out),
      with_distance_(with_distance),
      step_(StepOf(cue.last_times())),
      coordinate_of_(cue.columns().size()) {
  const std::vector<size_t>& coordinates = cue.roles().coordinates;
  for (size_t i = 0; i < coordinates.size(); ++i) coordinate_of_[coordinates[i]] = i;
}

absl::Status ForecastWriter::WriteHeader() {
  if (std::ranges::none_of(cue_.columns(), &Column::named)) return absl::OkStatus();
  for (const Column& column : cue_.columns()) csv_.Text(column.named ? column.name : "");
  if (with_distance_) csv_.Text("distance");
  return csv_.EndRow();
}

void ForecastWriter::WriteTime() {
  const double last = cue_.last_times().back();
  if (cue_.columns()[*cue_.roles().time].type == CellType::kDate) {
    csv_.Text(DateAfter(last, step_, rows_));
  } else {
    csv_.Number(last + step_ * rows_, 15);
  }
}

absl::Status ForecastWriter::WriteRow(std::span<const double> coordinates, double distance) {
  if (rows_++ == 0) SDM_RETURN_IF_ERROR(WriteHeader());
  for (size_t column = 0; column < coordinate_of_.size(); ++column) {
    if (coordinate_of_[column]) {
      csv_.Number(coordinates[*coordinate_of_[column]]);
    } else if (column == cue_.roles().time && step_ > 0) {
      WriteTime();
    } else {
      csv_.Missing();
    }
  }
  if (with_distance_) csv_.Number(distance, 4);
  return csv_.EndRow();
}

}  // namespace sdm::cli
