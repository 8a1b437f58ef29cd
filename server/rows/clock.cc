#include "server/rows/clock.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "server/rows/dates.h"

namespace sdm::rows {
namespace {

std::string Format(const char* pattern, double time) {
  // From the year 1 to 9999, and to the microsecond.
  const double micros = std::round(std::clamp(time, -62135596800.0, 253402300799.0) * 1e6);
  return absl::FormatTime(pattern, absl::FromUnixMicros(static_cast<int64_t>(micros)),
                          absl::UTCTimeZone());
}

double Digits(const char* pattern, double time) {
  double number = 0;
  return absl::SimpleAtod(Format(pattern, time), &number) ? number : NAN;
}

std::string ZoneText(std::optional<int> zone) {
  if (!zone || *zone == 0) return zone ? "Z" : "";
  const int minutes = std::abs(*zone) / 60;
  return absl::StrFormat("%c%02d:%02d", *zone < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

void Write(double time, TimeStyle style, bool whole_days, std::optional<int> zone,
           v1::TableColumn& out) {
  switch (style) {
    case TimeStyle::kNumber:
      return out.add_numbers(time);
    case TimeStyle::kDate:
      if (whole_days && !zone) return out.add_texts(Format("%E4Y-%m-%d", time));
      return out.add_texts(Format("%E4Y-%m-%dT%H:%M:%E*S", time) + ZoneText(zone));
    case TimeStyle::kDateAlone:
      return out.add_texts(Format("%E4Y-%m-%d", time));
    case TimeStyle::kTimeOfDay:
      return out.add_texts(Format("%H:%M:%E*S", time) + ZoneText(zone));
    case TimeStyle::kMonthName:
      return out.add_texts(Format("%b", time));
    case TimeStyle::kDateDigits:
      return out.add_numbers(Digits("%Y%m%d", time));
    case TimeStyle::kMonthDigits:
      return out.add_numbers(Digits("%Y%m", time));
    case TimeStyle::kYear:
      return out.add_numbers(Digits("%Y", time));
    case TimeStyle::kYearOfWeek:
      return out.add_numbers(Digits("%G", time));
    case TimeStyle::kQuarter:
      return out.add_numbers(std::ceil(Digits("%m", time) / 3));
    case TimeStyle::kMonth:
      return out.add_numbers(Digits("%m", time));
    case TimeStyle::kWeek:
      return out.add_numbers(Digits("%V", time));
    case TimeStyle::kDay:
      return out.add_numbers(Digits("%d", time));
    case TimeStyle::kHour:
      return out.add_numbers(Digits("%H", time));
    case TimeStyle::kHourEnding:
      return out.add_numbers(Digits("%H", time) + 1);
    case TimeStyle::kMinute:
      return out.add_numbers(Digits("%M", time));
    case TimeStyle::kSecond:
      return out.add_numbers(Digits("%E*S", time));
  }
}

}  // namespace

void Clock::Add(Calendar calendar, std::optional<int> zone, std::vector<Field> fields) {
  if (calendar.moves()) hands_.push_back({calendar, zone, std::move(fields)});
}

size_t Clock::fields() const {
  size_t count = 0;
  for (const Hand& hand : hands_) count += hand.fields.size();
  return count;
}

void Clock::Continue(size_t steps, Columns& out) {
  for (Hand& hand : hands_) {
    const bool whole_days = hand.calendar.has_whole_days();
    std::vector<double> times(steps);
    for (double& time : times) time = hand.calendar.Next();
    for (const Field& field : hand.fields) {
      v1::TableColumn& column = *out.Add();
      column.set_name(field.column);
      for (const double time : times) Write(time, field.style, whole_days, hand.zone, column);
    }
  }
}

std::string Clock::Save() const {
  if (empty()) return "";
  StringSink sink;
  StateWriter out(sink);
  out.Put<uint8_t>(hands_.size());
  for (const Hand& hand : hands_) {
    hand.calendar.Save(out);
    out.Put<uint8_t>(hand.zone.has_value());
    out.Put<int16_t>(hand.zone.value_or(0) / 60);
    out.Put<uint8_t>(hand.fields.size());
    for (const Field& field : hand.fields) {
      out.PutString(field.column);
      out.Put<uint8_t>(static_cast<uint8_t>(field.style));
    }
  }
  return std::move(sink.bytes());
}

Clock Clock::Load(StateReader& in) {
  constexpr size_t kMaxNameBytes = 1 << 16;
  Clock clock;
  clock.hands_.resize(in.Get<uint8_t>());
  for (Hand& hand : clock.hands_) {
    hand.calendar = Calendar::Load(in);
    const bool has_zone = in.Get<uint8_t>() != 0;
    if (const int zone = 60 * in.Get<int16_t>(); has_zone) hand.zone = zone;
    hand.fields.resize(in.Get<uint8_t>());
    in.Require(!hand.fields.empty() && clock.fields() <= kMaxFields, "the fields are miscounted");
    for (Field& field : hand.fields) {
      field.column = in.GetString(kMaxNameBytes);
      field.style = static_cast<TimeStyle>(in.Get<uint8_t>());
      in.Require(field.style <= TimeStyle::kDateAlone, "a style is unknown");
    }
  }
  return clock;
}

}  // namespace sdm::rows
