#include "server/rows/sequence_reader.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "common/status_macros.h"
#include "common/text_cells.h"
#include "core/continuous/forecast/series.h"
#include "server/rows/cells.h"

namespace sdm::rows {
namespace {

using Kind = KeyColumn::Kind;

constexpr size_t kMaxKeys = 24;
constexpr absl::string_view kIgnoreIt = "--ignore {} if the column is not to be learned";
// Wild values are looked for among so many of the last cells. Forecasts rest on fewer.
constexpr size_t kMaxRecentCells = 1 << 21;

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
      is_live_(first.has_roles()),
      purpose_(first.purpose()),
      index_columns_(static_cast<int>(std::min<uint32_t>(first.index_columns(), header_.size()))),
      stats_(header_.size()) {
  *response_.mutable_roles() = first.roles();
  format() = first.format();
  *response_.mutable_config() = first.config();
}

absl::StatusOr<SequenceReader> SequenceReader::Begin(const v1::SurveySequenceRequest& first,
                                                     const v1::SequenceConfig* memory) {
  SDM_ASSIGN_OR_RETURN(Header header, Header::Of(first.columns()));
  SequenceReader reader(std::move(header), first);
  if (memory != nullptr) *reader.response_.mutable_config() = *memory;
  reader.is_new_ = memory == nullptr && !first.config_is_settled();
  SDM_RETURN_IF_ERROR(CheckReadingSettings(reader.response_.config()));
  SDM_RETURN_IF_ERROR(CheckRoles(first.roles(), first.format()));
  if (!reader.is_live_) reader.format().clear_columns();
  SDM_RETURN_IF_ERROR(reader.header_.Declare(reader.format()));
  if (!reader.is_live_) SDM_RETURN_IF_ERROR(reader.Declare(first));
  for (const v1::ColumnSpec& spec : reader.format().columns()) {
    reader.survey_.AddColumn(/*skipped=*/reader.is_live_ || spec.type() == v1::COLUMN_TYPE_IGNORED);
  }
  return reader;
}

absl::Status SequenceReader::Declare(const v1::SurveySequenceRequest& first) {
  const v1::SequenceConfig& config = response_.config();
  for (int i = 0; i < header_.size(); ++i) {
    v1::ColumnSpec& spec = *format().mutable_columns(i);
    if (spec.type() != v1::COLUMN_TYPE_CYCLIC) continue;
    stats_[i].period = spec.period();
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
    double& period = stats_[coordinates_.back()].period;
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
    AddWarning(spec.name(), "mixes words with numbers, and is read as text", notes());
  }
}

void SequenceReader::AddKey(int column) {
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
  if (is_live_) {
    for (const int column : response_.roles().time()) AddKey(column);
    for (const int column : response_.roles().series()) AddKey(column);
    first_recent_row_ = survey_.rows();
    return absl::OkStatus();
  }
  const v1::SequenceConfig& config = response_.config();
  for (int i = 0; i < header_.size(); ++i) {
    if (format().columns(i).type() == v1::COLUMN_TYPE_UNSPECIFIED) InferType(i);
  }
  survey_.SettleSpellings(
      {config.decimal_comma(), config.date_order()},
      [&](int i) { return !is_new_ && Has(coordinates_, i); }, format());
  first_recent_row_ = survey_.rows() - std::min(survey_.rows(), kMaxRecentCells / header_.size());

  for (const int column : split_) AddKey(column);
  const bool all_are_needed = header_.size() == std::max(1, config.columns_size());
  for (int i = 0; i < header_.size() && keys_.size() < kMaxKeys; ++i) {
    // Parts of a date and the numbers of shops come first, and are whole.
    constexpr int kLeadingColumns = 8;
    const v1::ColumnSpec& spec = format().columns(i);
    if (Has(coordinates_, i) || Has(split_, i) || stats_[i].period != 0) continue;
    const bool may_be_key =
        i == 0 || IsKeyName(spec.name()) || (i < kLeadingColumns && survey_.column(i).is_whole());
    if (spec.type() == v1::COLUMN_TYPE_DATE || spec.type() == v1::COLUMN_TYPE_CATEGORY ||
        (spec.type() == v1::COLUMN_TYPE_NUMBER && may_be_key && !all_are_needed)) {
      AddKey(i);
    }
  }
  return absl::OkStatus();
}

size_t SequenceReader::Bytes() const {
  constexpr size_t kBytesToOrderARow = 48;
  return survey_.rows() * (kBytesToOrderARow + keys_.size() * (sizeof(double) + sizeof(int16_t))) +
         (survey_.rows() - first_recent_row_) * header_.size() * sizeof(double);
}

absl::Status SequenceReader::ReadColumn(const v1::TableColumn& cells, int column, KeyColumn* key) {
  const v1::ColumnSpec& spec = format().columns(column);
  CellReader reader(cells, spec, format(), rows_, Has(coordinates_, column) ? "" : kIgnoreIt);
  ColumnStats& stats = stats_[column];
  stats.recent.reserve(survey_.rows() - first_recent_row_);
  if (key != nullptr) key->values.reserve(survey_.rows());
  for (int row = 0, count = CountCells(cells); row < count; ++row) {
    double value = NAN;
    if (spec.type() != v1::COLUMN_TYPE_CATEGORY) {
      SDM_ASSIGN_OR_RETURN(value, reader.Number(row));
    } else {
      const absl::string_view name = reader.Name(row);
      const int month = key->kind == Kind::kMonthName ? MonthNamed(name) : 0;
      value = month > 0 ? month : NumberFor(name);
    }
    stats.steps.Add(value);
    stats.missing += std::isnan(value) ? 1 : 0;
    if (rows_ + row >= first_recent_row_) stats.recent.push_back(value);
    if (key == nullptr) continue;
    key->values.push_back(value);
    const DateReadings& date = reader.last_date();
    if (!date.has_day) key->kind = Kind::kTimeOfDay;
    if (date.zone || !key->zones.empty()) {
      key->zones.resize(key->values.size(), static_cast<int16_t>(date.zone.value_or(0) / 60));
    }
  }
  return absl::OkStatus();
}

absl::Status SequenceReader::Check(const Columns& batch) {
  SDM_ASSIGN_OR_RETURN(const int count, CountRows(batch, format()));
  for (KeyColumn& key : keys_) SDM_RETURN_IF_ERROR(ReadColumn(batch[key.index], key.index, &key));
  for (int i = 0; i < batch.size(); ++i) {
    const bool is_key = std::ranges::count(keys_, i, &KeyColumn::index) > 0;
    if (!is_key && HoldsNumbers(format().columns(i)))
      SDM_RETURN_IF_ERROR(ReadColumn(batch[i], i, nullptr));
  }
  rows_ += count;
  return absl::OkStatus();
}

absl::StatusOr<v1::SurveySequenceResponse> SequenceReader::Finish() {
  const auto& last_row = response_.roles().last_row();
  Keys split;
  Keys others;
  for (int i = 0; i < std::ssize(keys_); ++i) {
    FillGaps(keys_[i].values, last_row.empty() ? NAN : last_row[i]);
    (Has(split_, keys_[i].index) ? split : others).push_back(&keys_[i]);
  }
  if (is_live_) {
    SDM_RETURN_IF_ERROR(DescribeLiveRows(others, rows_, response_));
    return std::move(response_);
  }
  SDM_ASSIGN_OR_RETURN(const Recordings recordings,
                       Recordings::Find(others, split, rows_, notes()));
  SDM_RETURN_IF_ERROR(ChooseCoordinates(recordings));
  SDM_RETURN_IF_ERROR(recordings.RequireStep(response_.config().time_step()));
  if (is_new_) ConfigureNewMemory(recordings);
  SDM_RETURN_IF_ERROR(
      recordings.Describe(/*with_clocks=*/purpose_ == v1::SURVEY_PURPOSE_PREDICT, response_));
  NoteMissingAndWildCells(recordings.grouping());
  return std::move(response_);
}

absl::Status SequenceReader::ChooseCoordinates(const Recordings& recordings) {
  v1::ColumnRoles& roles = *response_.mutable_roles() = recordings.Roles();
  roles.mutable_coordinates()->Add(coordinates_.begin(), coordinates_.end());
  const int wanted = response_.config().columns_size();
  for (int i = 0; i < header_.size(); ++i) {
    const v1::ColumnSpec& spec = format().columns(i);
    const auto note = [&](absl::string_view text) {
      if (i >= index_columns_) AddNote(spec.name(), text, notes());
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
      if (stats_[i].steps.is_even() && header_.size() > std::max(1, wanted)) {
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

void SequenceReader::ConfigureNewMemory(const Recordings& recordings) {
  v1::SequenceConfig& config = *response_.mutable_config();
  config.clear_columns();
  config.clear_units();
  config.clear_periods();
  for (const int column : response_.roles().coordinates()) {
    config.add_columns(format().columns(column).name());
    config.add_units(format().columns(column).unit());
    config.add_periods(stats_[column].period);
  }
  if (std::ranges::max(config.periods()) == 0) config.clear_periods();
  if (std::ranges::all_of(config.units(), &std::string::empty)) config.clear_units();
  const Spellings spellings = Spellings::Of(format());
  config.set_decimal_comma(spellings.decimal_comma);
  config.set_date_order(spellings.date_order);
  recordings.SetPace(config);
}

// A value is wild by the rule of the memory's forecasts, which see each recording in order of time.
void SequenceReader::NoteMissingAndWildCells(const Grouping& recordings) {
  int wild_notes_left =
      response_.config().settings().model() == v1::CONTINUOUS_MODEL_PAPER ? 0 : 10;
  for (const int column : response_.roles().coordinates()) {
    const std::string& name = format().columns(column).name();
    const ColumnStats& stats = stats_[column];
    if (stats.missing > 0) {
      AddNote(name, absl::StrCat("has ", stats.missing, " missing cell(s), which are bridged"),
              notes());
    }
    const auto cell = [&](uint32_t row) {
      return row < first_recent_row_ ? NAN : stats.recent[row - first_recent_row_];
    };
    for (size_t i = 0; i < recordings.size() && wild_notes_left > 0; ++i) {
      Series kept(recordings[i].size());
      std::ranges::transform(recordings[i], kept.begin(), cell);
      Unwrap(kept, 0, stats.period);
      RemoveSpikes(kept);
      for (size_t j = 0; j < kept.size(); ++j) {
        const uint32_t row = recordings[i][j];
        if (!std::isnan(kept[j]) || std::isnan(cell(row)) || wild_notes_left-- <= 0) continue;
        AddWarning("",
                   CellMessage(row, name, NumberText(cell(row)),
                               "lies far from the values around it, and is taken as wild"),
                   notes());
      }
    }
  }
}

absl::Status CheckReadingSettings(const v1::SequenceConfig& config) {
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
