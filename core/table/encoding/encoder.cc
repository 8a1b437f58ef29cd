#include "core/table/encoding/encoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr uint32_t kLocationsPerField = 3;
constexpr size_t kFieldsPerDate = 4;
constexpr double kDay = 86400;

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

bool IsCategorical(ColumnType type) {
  return type == ColumnType::kCategory || type == ColumnType::kBoolean;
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

Encoder::Encoder(Config config)
    : schema_(std::move(config)),
      has_fields_(schema_.columns.size()),
      columns_by_name_(schema_.columns.size()),
      locations_(schema_.locations) {
  std::iota(columns_by_name_.begin(), columns_by_name_.end(), 0);
  std::ranges::stable_sort(columns_by_name_, {}, [this](uint32_t column) {
    return LooseName(schema_.columns[column].name);
  });
}

EncoderSize Encoder::size() const {
  EncoderSize size{.fields = fields_.size(), .locations = locations_};
  size.bytes = schema_.columns.size() * (sizeof(ColumnSpec) + kMaxTextBytes);
  for (const Field& field : fields_) size.bytes += 2 * sizeof(Field) + field.names.Bytes();
  return size;
}

EncoderSize Encoder::SizeAfter(const ParsedBatch& batch) const {
  EncoderSize after = size();
  std::vector<const Dictionary*> known(batch.columns.size());
  for (const Field& field : fields_) known[field.column] = &field.names;
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const auto& [type, cells] = batch.columns[i];
    if (!has_fields_[i] && !std::ranges::all_of(cells, &Cell::missing)) {
      const size_t fields = type == ColumnType::kDate ? kFieldsPerDate : 1;
      after.fields += fields;
      after.locations += fields * kLocationsPerField;
      after.bytes += fields * 2 * sizeof(Field);
    }
    if (!IsCategorical(type)) continue;
    absl::flat_hash_set<absl::string_view> met;
    for (const Cell& cell : cells) {
      if (!HasRoomFor(cell.text, known[i] ? known[i]->size() : 0)) continue;
      if (!met.insert(cell.text).second || (known[i] && known[i]->Find(cell.text))) continue;
      ++after.locations;
      after.bytes += Dictionary::EntryBytes(cell.text);
    }
  }
  return after;
}

bool Encoder::HasRoomFor(absl::string_view category, size_t in_column) const {
  return !category.empty() && category.size() <= kMaxTextBytes &&
         in_column < kMaxCategoriesPerColumn && categories_ < kMaxCategories;
}

void Encoder::AddFields(uint32_t column) {
  const ColumnSpec& spec = schema_.columns[column];
  const auto add = [&](Aspect aspect, Field::Kind kind, double period) {
    fields_.push_back({.column = column,
                       .aspect = aspect,
                       .kind = kind,
                       .period = period,
                       .first_location = locations_,
                       .missing_rows = rows_,
                       .names = Dictionary(schema_.match_case)});
    locations_ += kLocationsPerField;
  };
  has_fields_[column] = true;
  if (IsCategorical(spec.type)) return add(Aspect::kValue, Field::Kind::kCategory, 0);
  if (spec.type == ColumnType::kCyclic)
    return add(Aspect::kValue, Field::Kind::kCyclic, spec.period);
  add(Aspect::kValue, Field::Kind::kNumber, 0);
  if (spec.type != ColumnType::kDate) return;
  add(Aspect::kTimeOfDay, Field::Kind::kCyclic, kDay);
  add(Aspect::kDayOfWeek, Field::Kind::kCyclic, 7 * kDay);
  add(Aspect::kTimeOfYear, Field::Kind::kCyclic, 365.2425 * kDay);
}

void Encoder::Admit(const ParsedBatch& batch, size_t row) {
  for (const uint32_t column : columns_by_name_) {
    if (has_fields_[column] || batch.At(row, column).missing()) continue;
    schema_.columns[column].type = batch.columns[column].type;
    AddFields(column);
  }
  for (Field& field : fields_) {
    const std::string& text = batch.At(row, field.column).text;
    if (!HasRoomFor(text, field.names.size()) || field.names.Find(text)) continue;
    field.names.Add(text);
    field.categories.push_back({.location = locations_++, .rows = 0});
    ++categories_;
  }
}

uint32_t Encoder::Encode(const ParsedBatch& batch, size_t row, std::vector<double>& address) const {
  uint32_t unfamiliar = 0;
  address.clear();
  for (const Field& field : fields_) {
    const Cell& cell = batch.At(row, field.column);
    if (cell.missing()) {
      address.push_back(MissingCoordinate(field));
      unfamiliar += field.aspect == Aspect::kValue && field.missing_rows == 0;
    } else if (field.kind == Field::Kind::kCategory) {
      const std::optional<uint32_t> category = field.names.Find(cell.text);
      address.push_back(category ? *category : kUnseen);
      unfamiliar += !category && !IsLikeIds(field, rows_);
    } else if (field.kind == Field::Kind::kCyclic) {
      address.push_back(Phase(cell.number, field));
    } else {
      address.push_back(cell.number);
      unfamiliar += field.scale.IsUnfamiliar(cell.number);
    }
  }
  return unfamiliar;
}

void Encoder::Observe(const ParsedBatch& batch, size_t row,
                      absl::FunctionRef<std::span<const double>(size_t)> sample) {
  ++rows_;
  for (size_t i = 0; i < fields_.size(); ++i) {
    Field& field = fields_[i];
    const Cell& cell = batch.At(row, field.column);
    if (cell.missing()) {
      ++field.missing_rows;
    } else if (field.kind == Field::Kind::kNumber) {
      field.scale.Observe(cell.number, sample(i));
    } else if (field.kind == Field::Kind::kCategory) {
      const std::optional<uint32_t> category = field.names.Find(cell.text);
      if (category && ++field.categories[*category].rows > 1) ++field.repeats;
    }
  }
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
    if (field.aspect == Aspect::kValue) columns.push_back(field.column);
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
  for (const uint32_t column : in.GetVector<uint32_t>(specs.size())) {
    const bool usable = column < specs.size() && !encoder.has_fields_[column] &&
                        specs[column].type != ColumnType::kAuto &&
                        specs[column].type != ColumnType::kIgnored;
    if (in.Require(usable, "a field has no column")) encoder.AddFields(column);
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
