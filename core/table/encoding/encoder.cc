#include "core/table/encoding/encoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "common/column_names.h"
#include "core/table/encoding/terms.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr uint32_t kLocationsPerField = 3;
constexpr size_t kFieldsPerDate = 4;
constexpr double kDay = 86400;
// Above these bits, a saved column has the type of its fields if they are retired.
constexpr uint32_t kColumnBits = 16;

// One of these locations does the work of many boxes, so it is given more pull.
constexpr float kCategoryActivation = 14;
constexpr float kSlopeActivation = 5.5;

// Until a few cells have been missing the memory knows nothing of what that means, so a number's
// centre stands in, or an unseen category.
double MissingCoordinate(const Field& field) {
  constexpr uint64_t kRowsToLearnFrom = 5;
  if (field.missing_rows >= kRowsToLearnFrom || field.kind == Field::Kind::kCyclic) return kMissing;
  return field.kind == Field::Kind::kNumber ? field.scale.centre() : kUnseen;
}

// Whether nearly every value was new, as in a column of ids.
bool IsLikeIds(const Field& field, uint64_t rows) {
  constexpr uint64_t kRowsToTellFrom = 20;
  const uint64_t values = rows - field.missing_rows;
  return values >= kRowsToTellFrom && 10 * field.repeats < values;
}

double Phase(double value, const Field& field) {
  // Weeks begin on Monday, and 1970 began on a Thursday.
  if (field.aspect == Aspect::kDayOfWeek) value += 3 * kDay;
  const double phase = std::fmod(value, field.period);
  return phase < 0 ? phase + field.period : phase;
}

// A new category is read as the known ones, each by its share of the rows, and a correction. The
// first few are enough: where there are many, none carries much.
void SelectForNewCategory(const Field& field, uint64_t rows,
                          std::vector<Selection::Entry>& entries) {
  constexpr size_t kMaxBlended = 32;
  entries.push_back({field.first_location + 1, kCategoryActivation});
  for (const Field::Category& known :
       std::span(field.categories).first(std::min(field.categories.size(), kMaxBlended))) {
    if (known.rows == 0) continue;
    entries.push_back({known.location, kCategoryActivation * known.rows / rows});
  }
}

}  // namespace

bool Field::Admits(double coordinate) const {
  if (coordinate == kMissing) return true;
  if (kind == Kind::kCategory) {
    return coordinate == kUnseen || IsIndexBelow(coordinate, categories.size());
  }
  if (kind == Kind::kCyclic) return coordinate >= 0 && coordinate <= period;
  return std::abs(coordinate) <= 2 * kMaxCellMagnitude;
}

Encoder::Encoder(Config config) : schema_(std::move(config)), locations_(schema_.locations) {
  ListColumns();
}

void Encoder::ListColumns() {
  std::vector<std::string> names;
  text_columns_.clear();
  for (const ColumnSpec& spec : schema_.columns) {
    if (spec.type == ColumnType::kText) text_columns_.push_back(names.size());
    names.push_back(LooseName(spec.name));
  }
  has_fields_.resize(names.size());
  columns_by_name_.resize(names.size());
  std::iota(columns_by_name_.begin(), columns_by_name_.end(), 0);
  std::ranges::stable_sort(columns_by_name_, {},
                           [&](uint32_t column) -> const std::string& { return names[column]; });
}

void Encoder::Amend(const Config& schema) {
  for (size_t i = 0; i < schema_.columns.size(); ++i) {
    if (schema.columns[i].type != schema_.columns[i].type) has_fields_[i] = false;
  }
  schema_ = schema;
  ListColumns();
  for (Field& field : fields_) field.names.SetKey(schema_.columns[field.column].key);
}

const BatchColumn& Encoder::CellsOf(const Batch& batch, const Field& field) const {
  static const BatchColumn* const none = new BatchColumn;
  return IsRetired(field) ? *none : batch.columns[field.column];
}

EncoderSize Encoder::size() const {
  EncoderSize size{.fields = fields_.size(),
                   .locations = locations_,
                   .label_delay = schema_.label_delay.value_or(0)};
  size.bytes = schema_.columns.size() * (sizeof(ColumnSpec) + kMaxTextBytes);
  for (const Field& field : fields_) {
    size.category_fields += field.kind == Field::Kind::kCategory;
    size.bytes += 2 * sizeof(Field) + field.names.Bytes();
  }
  return size;
}

EncoderSize Encoder::SizeAfter(const Batch& batch) const {
  EncoderSize after = size();
  const Config& schema = batch.schema != nullptr ? *batch.schema : schema_;
  after.bytes +=
      (schema.columns.size() - schema_.columns.size()) * (sizeof(ColumnSpec) + kMaxTextBytes);
  after.label_delay = std::max<size_t>(after.label_delay, schema.label_delay.value_or(0));
  std::vector<const Dictionary*> known(batch.columns.size());
  for (const Field& field : fields_) {
    const ColumnSpec& spec = schema.columns[field.column];
    if (field.type == spec.type && field.names.name_key() == spec.key)
      known[field.column] = &field.names;
  }
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const ColumnType type = schema.columns[i].type;
    if (type == ColumnType::kText) continue;
    const BatchColumn& cells = batch.columns[i];
    bool is_new = false;
    for (size_t row = 0; known[i] == nullptr && row < batch.rows; ++row) {
      is_new = is_new || !cells.missing(row);
    }
    if (is_new) {
      const size_t fields = type == ColumnType::kDate ? kFieldsPerDate : 1;
      after.fields += fields;
      after.category_fields += IsCategorical(type);
      after.locations += fields * kLocationsPerField;
      after.bytes += fields * 2 * sizeof(Field);
    }
    absl::flat_hash_set<absl::string_view> met;
    for (const absl::string_view name : cells.names) {
      if (!HasRoomFor(name, known[i] ? known[i]->size() : 0)) continue;
      if (!met.insert(name).second || (known[i] && known[i]->Find(name))) continue;
      ++after.locations;
      after.bytes += Dictionary::EntryBytes(name);
    }
  }
  return after;
}

size_t Encoder::WordBytes(const Batch& batch) const {
  constexpr size_t kMostPerLine = 24;  // Beside a text.
  const Config& schema = batch.schema != nullptr ? *batch.schema : schema_;
  std::vector<const Dictionary*> known(batch.columns.size());
  for (const Field& field : fields_) known[field.column] = &field.names;
  size_t bytes = 0;
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const bool is_text = schema.columns[i].type == ColumnType::kText;
    const bool is_known = known[i] != nullptr && known[i]->name_key() == schema.columns[i].key;
    for (const absl::string_view name : batch.columns[i].names) {
      if (name.empty() || (!is_text && is_known && known[i]->Find(name))) continue;
      bytes += kMostPerLine + (is_text ? name.size() : 0);
    }
  }
  return bytes;
}

bool Encoder::HasRoomFor(absl::string_view category, size_t in_column) const {
  return !category.empty() && category.size() <= kMaxTextBytes &&
         in_column < kMaxCategoriesPerColumn && categories_ < kMaxCategories;
}

void Encoder::AddFields(uint32_t column, ColumnType type) {
  const ColumnSpec& spec = schema_.columns[column];
  const auto add = [&](Aspect aspect, Field::Kind kind, double period) {
    fields_.push_back({.column = column,
                       .type = type,
                       .aspect = aspect,
                       .kind = kind,
                       .period = period,
                       .first_location = locations_,
                       .missing_rows = rows_,
                       .names = Dictionary(spec.key)});
    locations_ += kLocationsPerField;
  };
  has_fields_[column] = type == spec.type;
  if (IsCategorical(type)) return add(Aspect::kValue, Field::Kind::kCategory, 0);
  if (type == ColumnType::kCyclic) {
    return add(Aspect::kValue, Field::Kind::kCyclic, spec.period);
  }
  add(Aspect::kValue, Field::Kind::kNumber, 0);
  if (type != ColumnType::kDate) return;
  add(Aspect::kTimeOfDay, Field::Kind::kCyclic, kDay);
  add(Aspect::kDayOfWeek, Field::Kind::kCyclic, 7 * kDay);
  add(Aspect::kTimeOfYear, Field::Kind::kCyclic, 365.2425 * kDay);
}

void Encoder::Admit(const Batch& batch, size_t row) {
  for (const uint32_t column : columns_by_name_) {
    if (HasFields(column) || batch.columns[column].missing(row)) continue;
    AddFields(column, schema_.columns[column].type);
  }
  for (Field& field : fields_) {
    const absl::string_view text = CellsOf(batch, field).name(row);
    if (!HasRoomFor(text, field.names.size()) || field.names.Find(text)) continue;
    field.names.Add(text);
    field.categories.push_back({.location = locations_++, .rows = 0});
    ++categories_;
  }
}

uint32_t Encoder::Encode(const Batch& batch, size_t row, Row& out) const {
  uint32_t unfamiliar = 0;
  std::vector<double>& address = out.address;
  address.clear();
  out.words.clear();
  for (const Field& field : fields_) {
    const BatchColumn& cells = CellsOf(batch, field);
    if (cells.missing(row)) {
      address.push_back(MissingCoordinate(field));
      unfamiliar += field.aspect == Aspect::kValue && field.missing_rows == 0;
    } else if (field.kind == Field::Kind::kCategory) {
      const std::optional<uint32_t> category = field.names.Find(cells.name(row));
      address.push_back(category ? *category : kUnseen);
      if (category) continue;
      if (HasRoomFor(cells.name(row), field.names.size())) {
        unfamiliar += !IsLikeIds(field, rows_);
      } else {
        AppendId(field.column, field.names.name_key()(cells.name(row)), out.words);
      }
    } else if (field.kind == Field::Kind::kCyclic) {
      address.push_back(Phase(cells.number(row), field));
    } else {
      address.push_back(cells.number(row));
      unfamiliar += field.scale.IsUnfamiliar(cells.number(row));
    }
  }
  for (const uint32_t column : text_columns_) {
    AppendText(column, batch.columns[column].name(row), out.words);
  }
  return unfamiliar;
}

void Encoder::Observe(const Batch& batch, size_t row,
                      absl::FunctionRef<std::span<const double>(size_t)> sample) {
  ++rows_;
  const size_t values_to_measure = std::clamp<size_t>((1 << 15) / (fields_.size() + 1), 256, 1024);
  for (size_t i = 0; i < fields_.size(); ++i) {
    Field& field = fields_[i];
    const BatchColumn& cells = CellsOf(batch, field);
    if (cells.missing(row)) {
      ++field.missing_rows;
    } else if (field.kind == Field::Kind::kNumber) {
      field.scale.Observe(cells.number(row), sample(i), values_to_measure);
    } else if (field.kind == Field::Kind::kCategory) {
      const std::optional<uint32_t> category = field.names.Find(cells.name(row));
      if (category && ++field.categories[*category].rows > 1) ++field.repeats;
    }
  }
}

bool Encoder::HideRareCategories(std::span<double> address, uint64_t rows) const {
  bool hid = false;
  for (size_t i = 0; i < address.size() && categories_ > 0; ++i) {
    if (fields_[i].kind == Field::Kind::kCategory && address[i] >= 0 &&
        fields_[i].categories[static_cast<size_t>(address[i])].rows <= rows) {
      address[i] = kUnseen;
      hid = true;
    }
  }
  return hid;
}

void Encoder::SelectFieldLocations(Address address, Selection& selection) const {
  std::vector<Selection::Entry>& entries = selection.entries;
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (address[i] == kMissing) {
      entries.push_back({field.first_location, kCategoryActivation});
    } else if (field.kind == Field::Kind::kCategory && address[i] != kUnseen) {
      const auto category = static_cast<size_t>(address[i]);
      entries.push_back({field.categories[category].location, kCategoryActivation});
    }
  }
  selection.boxes_and_categories = entries.size();
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (address[i] == kMissing) continue;
    if (field.kind == Field::Kind::kNumber) {
      const auto standard = static_cast<float>(field.scale.Standardize(address[i]));
      entries.push_back({field.first_location + 1, kSlopeActivation * standard});
    } else if (field.kind == Field::Kind::kCyclic) {
      const auto angle = static_cast<float>(2 * std::numbers::pi * (address[i] / field.period));
      entries.push_back({field.first_location + 1, kSlopeActivation * std::cos(angle)});
      entries.push_back({field.first_location + 2, kSlopeActivation * std::sin(angle)});
    } else if (address[i] == kUnseen ||
               field.categories[static_cast<size_t>(address[i])].rows == 0) {
      SelectForNewCategory(field, rows_, entries);
    }
  }
}

void Encoder::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_);
  std::vector<uint32_t> columns;
  for (const Field& field : fields_) {
    const uint32_t former = IsRetired(field) ? static_cast<uint32_t>(field.type) : 0;
    if (field.aspect == Aspect::kValue) columns.push_back(field.column | former << kColumnBits);
  }
  out.PutVector<uint32_t>(columns);
  for (const Field& field : fields_) {
    out.Put<uint32_t>(field.first_location);
    out.Put<uint64_t>(field.missing_rows);
    field.scale.Save(out);
    field.names.Save(out);
    for (const Field::Category& category : field.categories) {
      out.Put<uint32_t>(category.location);
      out.Put<uint64_t>(category.rows);
    }
  }
}

Encoder Encoder::Load(Config schema, StateReader& in) {
  Encoder encoder(std::move(schema));
  encoder.rows_ = GetCount(in);
  const std::vector<ColumnSpec>& specs = encoder.schema_.columns;
  for (const uint32_t saved : in.GetVector<uint32_t>(2 * specs.size())) {
    const uint32_t column = saved & ((1U << kColumnBits) - 1);
    const uint32_t former = saved >> kColumnBits;
    if (!in.Require(column < specs.size() && !encoder.has_fields_[column],
                    "a field has no column")) {
      break;
    }
    const ColumnType type = former != 0 ? static_cast<ColumnType>(former) : specs[column].type;
    const bool usable = type > ColumnType::kAuto && type < ColumnType::kIgnored &&
                        (former == 0 || (former <= UINT8_MAX && type != ColumnType::kCyclic &&
                                         (specs[column].type == ColumnType::kCategory ||
                                          specs[column].type == ColumnType::kText)));
    if (in.Require(usable, "a field has no type")) encoder.AddFields(column, type);
  }
  for (Field& field : encoder.fields_) encoder.LoadField(in, field);
  for (const Field& field : encoder.fields_) {
    const auto exists = [&](uint64_t location) { return location < encoder.locations_; };
    in.Require(exists(uint64_t{field.first_location} + kLocationsPerField - 1) &&
                   std::ranges::all_of(field.categories, exists, &Field::Category::location),
               "a field's location does not exist");
  }
  return encoder;
}

void Encoder::LoadField(StateReader& in, Field& field) {
  field.first_location = in.Get<uint32_t>();
  field.missing_rows = GetCount(in);
  field.scale.Load(in);
  const size_t room = std::min(kMaxCategoriesPerColumn, kMaxCategories - categories_);
  field.names.Load(in, field.kind == Field::Kind::kCategory ? room : 0);
  field.categories.resize(field.names.size());
  for (Field::Category& category : field.categories) {
    category.location = in.Get<uint32_t>();
    category.rows = GetCount(in);
    field.repeats += std::max<uint64_t>(category.rows, 1) - 1;
  }
  categories_ += field.categories.size();
  locations_ += field.categories.size();
}

}  // namespace sdm::table
