#include "server/rows/sequence_reader.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "common/defaults.h"
#include "common/status_macros.h"
#include "core/continuous/forecast/series.h"
#include "core/continuous/sequence/angles.h"
#include "server/rows/cells.h"
#include "server/rows/recordings.h"

namespace sdm::rows {
namespace {

using Kind = KeyColumn::Kind;

constexpr size_t kMaxKeys = 24;
constexpr absl::string_view kIgnoreIt = "--ignore {} if the column is not to be learned";
constexpr size_t kMostWildNotes = 10;

bool Has(const auto& columns, int column) {
  return std::find(columns.begin(), columns.end(), column) != columns.end();
}

bool HoldsNumbers(const v1::ColumnSpec& spec) {
  return spec.type() == v1::COLUMN_TYPE_NUMBER || spec.type() == v1::COLUMN_TYPE_BOOLEAN;
}

// As many of a hash's bits as a double holds.
double NumberFor(absl::string_view name) {
  if (name.empty()) return NAN;
  return static_cast<double>(std::hash<std::string_view>()({name.data(), name.size()}) >> 11);
}

// Gives each gap the value before it, and those at the start `first` or else the first value.
void FillGaps(std::vector<double>& values, double first) {
  const auto known = std::ranges::find_if_not(values, [](double v) { return std::isnan(v); });
  double last = !std::isnan(first) ? first : known == values.end() ? 0 : *known;
  for (double& value : values) value = last = std::isnan(value) ? last : value;
}

void AddRuns(std::span<const uint32_t> rows, v1::Recording& out) {
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    const auto step_to = [&](size_t i) { return int64_t{rows[i]} - rows[i - 1]; };
    const int64_t step = first + 1 < rows.size() ? step_to(first + 1) : 1;
    for (end = first + 1; end < rows.size() && step_to(end) == step;) ++end;
    for (const int64_t number : {int64_t{rows[first]}, static_cast<int64_t>(end - first), step}) {
      out.add_runs(number);
    }
  }
}

void DescribeRows(std::span<const uint32_t> rows, std::span<const Recordings::Gap> gaps,
                  v1::Recording& out) {
  out.set_rows(rows.size());
  out.set_named_row(std::ranges::min(rows));
  size_t done = 0;
  for (const Recordings::Gap& gap : gaps) {
    AddRuns(rows.subspan(done, gap.before - done), out);
    for (const int64_t number : {int64_t{-1}, static_cast<int64_t>(gap.rows), int64_t{0}}) {
      out.add_runs(number);
    }
    out.set_rows(out.rows() + gap.rows);
    done = gap.before;
  }
  AddRuns(rows.subspan(done), out);
}

absl::Status CheckRoles(const v1::ColumnRoles& roles, const v1::RowFormat& format) {
  const auto exist = [&](const auto& columns) {
    return std::ranges::all_of(
        columns, [&](uint32_t column) { return std::cmp_less(column, format.columns_size()); });
  };
  const size_t keys = roles.time_size() + roles.series_size();
  if (exist(roles.coordinates()) && exist(roles.time()) && exist(roles.series()) &&
      keys <= kMaxKeys &&
      (roles.last_row().empty() || std::cmp_equal(roles.last_row_size(), keys))) {
    return absl::OkStatus();
  }
  return Invalid("roles and format are not from one survey; send them back as they came");
}

}  // namespace

SequenceReader::SequenceReader(Header header, const v1::SurveySequenceRequest& first)
    : header_(std::move(header)),
      purpose_(first.purpose()),
      index_columns_(static_cast<int>(std::min<uint32_t>(first.index_columns(), header_.size()))),
      seen_(header_.size()) {
  format() = first.format();
  *response_.mutable_config() = first.config();
}

absl::StatusOr<SequenceReader> SequenceReader::Begin(const v1::SurveySequenceRequest& first,
                                                     const v1::SequenceConfig* memory) {
  SDM_ASSIGN_OR_RETURN(Header header, Header::Of(first.columns()));
  SequenceReader reader(std::move(header), first);
  if (memory != nullptr) *reader.response_.mutable_config() = *memory;
  reader.is_new_ = memory == nullptr && !first.config_is_settled();
  SDM_RETURN_IF_ERROR(CheckHabits(reader.response_.config()));
  if (first.has_roles()) {
    SDM_RETURN_IF_ERROR(CheckRoles(first.roles(), first.format()));
    reader.live_roles_ = first.roles();
  } else {
    reader.format().clear_columns();
  }
  SDM_RETURN_IF_ERROR(reader.header_.Declare(reader.format()));
  if (!reader.is_live()) SDM_RETURN_IF_ERROR(reader.Declare(first));
  std::vector<bool> skipped;
  for (const v1::ColumnSpec& spec : reader.format().columns()) {
    skipped.push_back(reader.is_live() || spec.type() == v1::COLUMN_TYPE_IGNORED);
  }
  reader.survey_ = rows::Survey(std::move(skipped));
  return reader;
}

absl::Status SequenceReader::Declare(const v1::SurveySequenceRequest& first) {
  const v1::SequenceConfig& config = response_.config();
  for (int i = 0; i < header_.size(); ++i) {
    v1::ColumnSpec& spec = *format().mutable_columns(i);
    if (spec.type() != v1::COLUMN_TYPE_CYCLIC) continue;
    seen_[i].period = spec.period();
    spec.set_type(v1::COLUMN_TYPE_NUMBER);
    spec.clear_period();
  }
  const bool by_name =
      !config.columns().empty() && (header_.has_names() || header_.Find(config.columns(0)));
  for (int i = 0; by_name && i < config.columns_size(); ++i) {
    SDM_ASSIGN_OR_RETURN(coordinates_.emplace_back(), header_.Require(config.columns(i)));
    v1::ColumnSpec& spec = *format().mutable_columns(coordinates_.back());
    spec.clear_type();
    if (i < config.units_size()) spec.set_unit(config.units(i));
    double& period = seen_[coordinates_.back()].period;
    const double known = i < config.periods_size() ? config.periods(i) : 0;
    if (!is_new_ && period != 0 && period != known) {
      return Invalid("column ", QuotedCell(spec.name()), " does not wrap around at ", period,
                     " in this memory; leave its type out, or learn under a new name");
    }
    if (period == 0) period = known;
  }
  SDM_ASSIGN_OR_RETURN(split_, header_.RequireAll(first.split()));
  if (split_.size() > kMaxKeys / 2) return Invalid("split names over ", kMaxKeys / 2, " columns");
  for (const int column : split_) {
    if (Has(coordinates_, column)) {
      return Invalid("column ", QuotedCell(header_.name(column)),
                     " is a coordinate, and no series");
    }
    format().mutable_columns(column)->set_type(v1::COLUMN_TYPE_CATEGORY);
  }
  return absl::OkStatus();
}

absl::Status SequenceReader::Survey(const Columns& batch) { return survey_.Add(batch, format()); }

void SequenceReader::InferType(int column) {
  v1::ColumnSpec& spec = *format().mutable_columns(column);
  const ColumnSurvey& survey = survey_.column(column);
  const bool is_clock = header_.is_named(column) && IsClockName(spec.name());
  spec.set_inferred(true);
  spec.set_type(survey.Type(spec.name()));
  if (Has(coordinates_, column)) {
    if (spec.type() != v1::COLUMN_TYPE_BOOLEAN) spec.set_type(v1::COLUMN_TYPE_NUMBER);
  } else if (survey.has_date_digits() && header_.size() > 1 && (is_clock || column == 0)) {
    spec.set_type(v1::COLUMN_TYPE_DATE);
  } else if (survey.has_long_ids() && !is_clock && header_.size() > 1) {
    spec.set_type(v1::COLUMN_TYPE_CATEGORY);
  } else if (spec.type() == v1::COLUMN_TYPE_CATEGORY && survey.has_numbers()) {
    AddWarning(spec.name(), "mixes words with numbers, and is read as text",
               *response_.mutable_notes());
  }
}

void SequenceReader::Keep(int column) {
  const v1::ColumnSpec& spec = format().columns(column);
  Kind kind = Kind::kNumber;
  if (spec.type() == v1::COLUMN_TYPE_DATE) {
    kind = survey_.column(column).has_date_digits() ? Kind::kDateDigits : Kind::kDate;
  } else if (spec.type() == v1::COLUMN_TYPE_CATEGORY) {
    kind =
        FirstWord(spec.name()) == "month" && !Has(split_, column) ? Kind::kMonthName : Kind::kText;
  }
  keys_.push_back({.index = column,
                   .name = spec.name(),
                   .is_named = header_.is_named(column),
                   .kind = kind,
                   .is_whole = kind == Kind::kNumber && survey_.column(column).is_whole()});
}

absl::Status SequenceReader::Settle() {
  if (survey_.rows() == 0) return Invalid("the table has no rows");
  if (survey_.rows() > UINT32_MAX) return Invalid("the table has over 4 billion rows");
  if (is_live()) {
    for (const uint32_t column : live_roles_->time()) Keep(static_cast<int>(column));
    for (const uint32_t column : live_roles_->series()) Keep(static_cast<int>(column));
    return absl::OkStatus();
  }
  const v1::SequenceConfig& config = response_.config();
  std::vector<bool> learned(header_.size());
  for (int i = 0; i < header_.size(); ++i) {
    if (format().columns(i).type() == v1::COLUMN_TYPE_UNSPECIFIED) InferType(i);
    learned[i] = !is_new_ && Has(coordinates_, i);
  }
  survey_.SettleSpellings({config.decimal_comma(), config.date_order()}, learned, format());

  for (const int column : split_) Keep(column);
  const bool all_are_needed = header_.size() == std::max(1, config.columns_size());
  for (int i = 0; i < header_.size() && keys_.size() < kMaxKeys; ++i) {
    // Parts of a date and the numbers of shops come first, and are whole.
    constexpr int kLeadingColumns = 8;
    const v1::ColumnSpec& spec = format().columns(i);
    if (Has(coordinates_, i) || Has(split_, i) || seen_[i].period != 0) continue;
    const bool may_be_key = i == 0 || IsClockName(spec.name()) || IsCounterName(spec.name()) ||
                            IsRecordingName(spec.name()) ||
                            IsSeriesName(spec.name(), /*is_text=*/true) ||
                            (i < kLeadingColumns && survey_.column(i).is_whole());
    if (spec.type() == v1::COLUMN_TYPE_DATE || spec.type() == v1::COLUMN_TYPE_CATEGORY ||
        (spec.type() == v1::COLUMN_TYPE_NUMBER && may_be_key && !all_are_needed)) {
      Keep(i);
    }
  }
  return absl::OkStatus();
}

size_t SequenceReader::Bytes() const {
  constexpr size_t kBytesToOrderARow = 48;
  return survey_.rows() * (kBytesToOrderARow + keys_.size() * (sizeof(double) + sizeof(int16_t)));
}

absl::Status SequenceReader::ReadColumn(const v1::TableColumn& cells, int column, int count,
                                        KeyColumn* key) {
  const v1::ColumnSpec& spec = format().columns(column);
  CellReader reader(cells, spec, format(), rows_, Has(coordinates_, column) ? "" : kIgnoreIt);
  Seen& seen = seen_[column];
  if (key != nullptr) key->values.reserve(survey_.rows());
  std::vector<double> values(count);
  for (int row = 0; row < count; ++row) {
    double value = NAN;
    if (spec.type() != v1::COLUMN_TYPE_CATEGORY) {
      SDM_ASSIGN_OR_RETURN(value, reader.Number(row));
    } else if (const absl::string_view name = reader.Name(row);
               key->kind == Kind::kMonthName && MonthNamed(name) > 0) {
      value = MonthNamed(name);
    } else {
      value = NumberFor(name);
    }
    seen.steps.Add(value);
    seen.missing += std::isnan(value) ? 1 : 0;
    values[row] = value;
    if (key == nullptr) continue;
    key->values.push_back(value);
    if (spec.type() != v1::COLUMN_TYPE_DATE) continue;
    const DateReadings& date = reader.last_date();
    if (!date.has_day) key->kind = Kind::kTimeOfDay;
    if (date.zone || !key->zones.empty()) {
      key->zones.resize(key->values.size(), static_cast<int16_t>(date.zone.value_or(0) / 60));
    }
  }
  if (HoldsNumbers(spec)) FindWild(std::move(values), reader, seen);
  return absl::OkStatus();
}

// By the rule of the memory's forecasts, though in the order of the table.
void SequenceReader::FindWild(std::vector<double> values, const CellReader& reader,
                              Seen& seen) const {
  if (response_.config().settings().model() == v1::CONTINUOUS_MODEL_PAPER) return;
  Unwrap(values, 0, seen.period);
  std::vector<double> kept = values;
  RemoveSpikes(kept);
  for (int row = 0; row < std::ssize(values) && seen.wild.size() < kMostWildNotes; ++row) {
    if (std::isnan(values[row]) || !std::isnan(kept[row])) continue;
    seen.wild.emplace(
        rows_ + row,
        reader.Error(row, "lies far from the values around it, and is taken as wild").message());
  }
}

void SequenceReader::NoteFlaws(const Grouping& recordings) {
  Notes& notes = *response_.mutable_notes();
  // A very short recording may differ from its neighbours in the table, and not from itself.
  std::vector<bool> is_judged(rows_);
  for (size_t i = 0; i < recordings.size(); ++i) {
    for (const uint32_t row : recordings[i]) is_judged[row] = recordings[i].size() >= kRowsToJudge;
    // So may any recording's end, where it meets another.
    if (recordings.size() > 1 && !recordings[i].empty())
      is_judged[recordings[i].front()] = is_judged[recordings[i].back()] = false;
  }
  size_t wild_notes = 0;
  for (const uint32_t column : response_.roles().coordinates()) {
    const std::string& name = format().columns(static_cast<int>(column)).name();
    const Seen& seen = seen_[column];
    if (seen.missing > 0) {
      AddNote(name, absl::StrCat("has ", seen.missing, " missing cell(s), which are bridged"),
              notes);
    }
    for (const auto& [row, text] : seen.wild) {
      if (is_judged[row] && wild_notes++ < kMostWildNotes) AddWarning("", text, notes);
    }
  }
}

absl::Status SequenceReader::Check(const Columns& batch) {
  SDM_ASSIGN_OR_RETURN(const int count, CountRows(batch, format()));
  for (KeyColumn& key : keys_) {
    SDM_RETURN_IF_ERROR(ReadColumn(batch[key.index], key.index, count, &key));
  }
  for (int i = 0; i < batch.size(); ++i) {
    if (!HoldsNumbers(format().columns(i)) || std::ranges::count(keys_, i, &KeyColumn::index) > 0) {
      continue;
    }
    SDM_RETURN_IF_ERROR(ReadColumn(batch[i], i, count, nullptr));
  }
  rows_ += count;
  return absl::OkStatus();
}

absl::StatusOr<v1::SurveySequenceResponse> SequenceReader::Finish() {
  for (size_t i = 0; i < keys_.size(); ++i) {
    const bool follows = is_live() && !live_roles_->last_row().empty();
    FillGaps(keys_[i].values, follows ? live_roles_->last_row(static_cast<int>(i)) : NAN);
  }
  if (is_live()) {
    SDM_RETURN_IF_ERROR(FollowLive());
    return std::move(response_);
  }
  Keys split;
  Keys others;
  for (const KeyColumn& key : keys_) (Has(split_, key.index) ? split : others).push_back(&key);
  std::ranges::sort(others, {}, &KeyColumn::index);
  SDM_ASSIGN_OR_RETURN(const Recordings recordings,
                       Recordings::Find(others, split, rows_, *response_.mutable_notes()));
  SDM_RETURN_IF_ERROR(ChooseCoordinates(recordings));
  SDM_RETURN_IF_ERROR(recordings.RequireStep(response_.config().time_step()));
  SDM_RETURN_IF_ERROR(Describe(recordings));
  NoteFlaws(recordings.grouping());
  return std::move(response_);
}

absl::Status SequenceReader::ChooseCoordinates(const Recordings& recordings) {
  v1::ColumnRoles& roles = *response_.mutable_roles();
  for (const KeyColumn* key : recordings.time_columns()) roles.add_time(key->index);
  for (const KeyColumn* key : recordings.series()) roles.add_series(key->index);
  roles.set_interleaved(recordings.is_interleaved());
  roles.mutable_coordinates()->Add(coordinates_.begin(), coordinates_.end());
  const int wanted = response_.config().columns_size();
  for (int i = 0; i < header_.size(); ++i) {
    const v1::ColumnSpec& spec = format().columns(i);
    const auto note = [&](absl::string_view text) {
      if (i >= index_columns_) AddNote(spec.name(), text, *response_.mutable_notes());
    };
    if (Has(coordinates_, i) || Has(split_, i) || spec.type() == v1::COLUMN_TYPE_IGNORED) continue;
    if (Has(roles.series(), i)) {
      note("is not learned: it names the recordings");
    } else if (Has(roles.time(), i) || spec.type() == v1::COLUMN_TYPE_DATE ||
               std::ranges::count(recordings.other_clocks(), i, &KeyColumn::index) > 0) {
      note("is not learned: it is time or an index; to learn it, name it in --columns");
    } else if (!HoldsNumbers(spec)) {
      note(spec.type() == v1::COLUMN_TYPE_UNSPECIFIED
               ? "is not learned: it is empty"
               : "is not learned: it is text; if it names recordings, give it to --split");
    } else if (!coordinates_.empty() || i < index_columns_) {
      note("is not among the memory's columns, and is left out");
    } else {
      roles.add_coordinates(i);
      if (seen_[i].steps.is_even() && header_.size() > std::max(1, wanted)) {
        note("moves in even steps, and is taken as a coordinate; if it is time, --ignore it");
      }
    }
  }
  if (roles.coordinates().empty()) {
    return Invalid("the table has no column of numbers to follow; name them with --columns");
  }
  if (wanted > 0 && roles.coordinates_size() != wanted) {
    return Invalid("the table has no header and ", roles.coordinates_size(), " coordinates, but ",
                   wanted, " are needed");
  }
  return absl::OkStatus();
}

absl::Status SequenceReader::Describe(const Recordings& recordings) {
  v1::SequenceConfig& config = *response_.mutable_config();
  const Grouping& grouping = recordings.grouping();
  if (is_new_) {
    const Habits habits = Habits::Of(format());
    config.clear_columns();
    config.clear_units();
    config.clear_periods();
    for (const uint32_t column : response_.roles().coordinates()) {
      config.add_columns(format().columns(static_cast<int>(column)).name());
      config.add_units(format().columns(static_cast<int>(column)).unit());
      config.add_periods(seen_[column].period);
    }
    if (std::ranges::max(config.periods()) == 0) config.clear_periods();
    if (std::ranges::all_of(config.units(), &std::string::empty)) config.clear_units();
    config.set_decimal_comma(habits.decimal_comma);
    config.set_date_order(habits.date_order);
    config.set_skipped_days(recordings.CalendarOf(grouping.size() - 1, 0).skipped_days());
    if (config.time_step() == 0 && recordings.pace().is_regular()) {
      config.set_time_step(recordings.pace().usual());
    }
  }
  const std::vector<bool> latest = recordings.Latest();
  size_t bytes = response_.ByteSizeLong();
  uint64_t absent = 0;
  for (size_t i = 0; i < grouping.size(); ++i) {
    v1::Recording& out = *response_.add_recordings();
    DescribeRows(grouping[i], recordings.GapsOf(i, config.skipped_days()), out);
    absent += out.rows() - grouping[i].size();
    out.set_latest(latest[i]);
    if (purpose_ == v1::SURVEY_PURPOSE_PREDICT && latest[i]) {
      out.set_clock(recordings.ClockOf(i, config.skipped_days()).Save());
    }
    bytes += out.ByteSizeLong() + sizeof(uint32_t);
    if (bytes > kMaxMessageBytes) {
      return Invalid(
          "the rows are in too many pieces to put in order; sort them by series and "
          "time, or divide them");
    }
  }
  if (recordings.has_uneven_steps()) {
    AddNote(recordings.time_columns().back()->name,
            absent > 0 ? absl::StrCat("skips ", absent, " row(s), which are bridged")
                       : "has uneven steps, but each row counts as one step",
            *response_.mutable_notes());
  }
  if (grouping.size() > 1) {
    AddNote("",
            absl::StrCat("row ", response_.recordings(1).named_row(),
                         ": here begins the second of ", grouping.size(), " recordings"),
            *response_.mutable_notes());
  }
  return absl::OkStatus();
}

// A recording ends where its series changes or its time falls back, unless series run side by side.
absl::Status SequenceReader::FollowLive() {
  const v1::ColumnRoles& roles = *live_roles_;
  const auto cells_of = [&](size_t row) {
    std::vector<double> cells;
    cells.reserve(keys_.size());
    for (const KeyColumn& key : keys_) cells.push_back(key.values[row]);
    return cells;
  };
  const auto follows = [&](const std::vector<double>& before, const std::vector<double>& row) {
    const int times = roles.time_size();
    return before.empty() ||
           (std::equal(row.begin() + times, row.end(), before.begin() + times) && !(row < before));
  };
  Keys series;
  for (size_t i = roles.time_size(); i < keys_.size(); ++i) series.push_back(&keys_[i]);
  Grouping grouping = GroupByValue(roles.interleaved() ? series : Keys(), rows_);
  if (!roles.interleaved()) {
    grouping.ends.clear();
    for (size_t row = 1; row < rows_; ++row) {
      if (!follows(cells_of(row - 1), cells_of(row))) grouping.ends.push_back(row);
    }
    grouping.ends.push_back(rows_);
    if (rows_ > 2 && grouping.size() == rows_ && series.empty()) {
      return Invalid("a live recording must come oldest first");
    }
  }
  for (size_t i = 0; i < grouping.size(); ++i)
    DescribeRows(grouping[i], {}, *response_.add_recordings());
  response_.set_continues(follows({roles.last_row().begin(), roles.last_row().end()}, cells_of(0)));
  *response_.mutable_roles() = roles;
  const std::vector<double> last = cells_of(rows_ - 1);
  response_.mutable_roles()->mutable_last_row()->Assign(last.begin(), last.end());
  return absl::OkStatus();
}

absl::Status CheckHabits(const v1::SequenceConfig& config) {
  if (!std::isfinite(config.time_step()) || config.time_step() < 0) {
    return Invalid("time_step is ", config.time_step(),
                   "; give a finite number above 0, or 0 if it is not known");
  }
  const auto is_long = [](const std::string& unit) { return unit.size() > kMaxUnitBytes; };
  if ((!config.units().empty() && config.units_size() != config.columns_size()) ||
      std::ranges::any_of(config.units(), is_long)) {
    return Invalid("units must be empty, or have one of at most ", kMaxUnitBytes,
                   " bytes for each of the ", config.columns_size(), " columns");
  }
  if (!v1::DateOrder_IsValid(config.date_order()) || config.skipped_days() >= Calendar::kAllDays) {
    return Invalid("date_order is unknown, or skipped_days leaves no day of the week");
  }
  return absl::OkStatus();
}

absl::Status ParseCoordinates(const v1::ParseSequenceRequest& request,
                              v1::ParseSequenceResponse& response) {
  constexpr int64_t kMaxValues = 500'000;
  SDM_ASSIGN_OR_RETURN(const int rows, CountRows(request.columns(), request.format()));
  SDM_RETURN_IF_ERROR(CheckRoles(request.roles(), request.format()));
  const int width = request.roles().coordinates_size();
  if (int64_t{rows} * width > kMaxValues) {
    return Invalid("the batch has over ", kMaxValues, " coordinates; send it as several");
  }
  response.mutable_rows()->Resize(rows * width, 0);
  for (int i = 0; i < width; ++i) {
    const int column = static_cast<int>(request.roles().coordinates(i));
    CellReader reader(request.columns(column), request.format().columns(column), request.format(),
                      0);
    for (int row = 0; row < rows; ++row) {
      SDM_ASSIGN_OR_RETURN(const double value, reader.Number(row));
      response.set_rows(row * width + i, value);
    }
  }
  return absl::OkStatus();
}

}  // namespace sdm::rows
