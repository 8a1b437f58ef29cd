#include "server/rows/clock.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "server/rows/numbers.h"

namespace sdm::rows {
namespace {

// By TimeStyle.
constexpr const char* kPatterns[] = {"",           "%E4Y-%m-%dT%H:%M:%E*S",
                                     "%H:%M:%E*S", "%E4Y-%m-%d",
                                     "%b",         "%Y%m%d",
                                     "%Y%m",       "%Y",
                                     "%G",         "%m",
                                     "%m",         "%V",
                                     "%d",         "%H",
                                     "%H",         "%M",
                                     "%E*S"};
static_assert(std::size(kPatterns) == static_cast<size_t>(TimeStyle::kSecond) + 1);

std::string ZoneText(std::optional<int> zone) {
  if (!zone || *zone == 0) return zone ? "Z" : "";
  const int minutes = std::abs(*zone);
  return absl::StrFormat("%c%02d:%02d", *zone < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

void AddCell(double time, TimeStyle style, std::optional<int> zone, v1::TableColumn& out) {
  using enum TimeStyle;
  if (style == kNumber) return out.add_numbers(time);
  // From the year 1 to 9999, and to the microsecond.
  const double micros = std::round(std::clamp(time, -62135596800.0, 253402300799.0) * 1e6);
  const std::string text =
      absl::FormatTime(kPatterns[static_cast<size_t>(style)],
                       absl::FromUnixMicros(static_cast<int64_t>(micros)), absl::UTCTimeZone());
  if (style == kDate || style == kTimeOfDay) return out.add_texts(text + ZoneText(zone));
  if (style == kDateAlone || style == kMonthName) return out.add_texts(text);
  const double number = ReadShortNumber(text).value_or(NAN);
  out.add_numbers(style == kQuarter      ? std::ceil(number / 3)
                  : style == kHourEnding ? number + 1
                                         : number);
}

}  // namespace

void Clock::Continue(size_t steps, Columns& out) {
  for (auto& [name, style, calendar, zone] : fields) {
    const bool is_day = style == TimeStyle::kDate && calendar.has_whole_days() && !zone;
    v1::TableColumn& column = *out.Add();
    column.set_name(name);
    for (size_t step = 0; step < steps; ++step) {
      AddCell(calendar.Next(), is_day ? TimeStyle::kDateAlone : style, zone, column);
    }
  }
}

std::string Clock::Save() const {
  if (fields.empty()) return "";
  StringSink sink;
  StateWriter out(sink);
  out.Put<uint64_t>(fields.size());
  for (const Field& field : fields) {
    out.PutString(field.column);
    out.Put<uint8_t>(static_cast<uint8_t>(field.style));
    field.calendar.Save(out);
    out.Put<uint8_t>(field.zone.has_value());
    out.Put<int16_t>(field.zone.value_or(0));
  }
  return std::move(sink.bytes());
}

Clock Clock::Load(StateReader& in) {
  constexpr size_t kMaxFields = 64;
  constexpr size_t kMaxNameBytes = 1 << 16;
  Clock clock{std::vector<Field>(in.GetSize(kMaxFields, 0))};
  in.Require(!clock.fields.empty(), "there is no field");
  for (Field& field : clock.fields) {
    field.column = in.GetString(kMaxNameBytes);
    field.style = static_cast<TimeStyle>(in.Get<uint8_t>());
    in.Require(field.style <= TimeStyle::kSecond, "a style is unknown");
    field.calendar = Calendar::Load(in);
    const bool has_zone = in.Get<uint8_t>() != 0;
    if (const int zone = in.Get<int16_t>(); has_zone) field.zone = zone;
  }
  return clock;
}

}  // namespace sdm::rows
