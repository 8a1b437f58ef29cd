#include "core/table/learning/row_sample.h"

#include <algorithm>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

bool IsIndexBelow(double value, size_t count) {
  return value >= 0 && value < count && value == std::floor(value);
}

bool IsCoordinate(double value, const Field& field) {
  if (value == kMissing) return true;
  switch (field.kind) {
    case Field::Kind::kCategory:
      return value == kUnseen || IsIndexBelow(value, field.categories.size());
    case Field::Kind::kCyclic:
      return value >= 0 && value <= field.period;
    case Field::Kind::kNumber:
      break;
  }
  return std::abs(value) <= 2 * kMaxCellMagnitude;
}

}  // namespace

void RowSample::GetAddress(size_t row, std::vector<double>& address) const {
  address.resize(fields_.size());
  for (size_t i = 0; i < fields_.size(); ++i) address[i] = fields_[i][row];
}

void RowSample::Widen(size_t fields) {
  while (fields_.size() < fields) {
    fields_.emplace_back().reserve(kCapacity);
    fields_.back().assign(size(), kMissing);
  }
}

void RowSample::Add(Address address, double label, uint64_t serial, uint64_t uniform_over,
                    Random& random) {
  size_t row = size();
  if (row < kCapacity) {
    for (std::vector<double>& field : fields_) field.emplace_back();
    labels_.emplace_back();
    serials_.emplace_back();
  } else {
    row = random.Below(std::max<uint64_t>(uniform_over, kCapacity));
    if (row >= kCapacity) return;
  }
  for (size_t i = 0; i < fields_.size(); ++i) fields_[i][row] = address[i];
  labels_[row] = label;
  serials_[row] = serial;
}

void RowSample::Save(StateWriter& out) const {
  out.PutVector<double>(labels_);
  out.PutArray<uint64_t>(serials_);
  for (const std::vector<double>& field : fields_) out.PutArray<double>(field);
}

void RowSample::Load(StateReader& in, const Encoder& encoder, size_t classes) {
  labels_.reserve(kCapacity);
  labels_.resize(in.GetSize(kCapacity, 0));
  in.GetArray<double>(labels_);
  const auto is_label = [classes](double label) {
    return classes > 0 ? IsIndexBelow(label, classes) : std::abs(label) <= kMaxLabelMagnitude;
  };
  in.Require(std::ranges::all_of(labels_, is_label), "a sampled row has a wrong label");
  serials_.reserve(kCapacity);
  serials_.resize(size());
  in.GetArray<uint64_t>(serials_);
  Widen(encoder.fields().size());
  for (size_t i = 0; i < fields_.size(); ++i) {
    fields_[i].resize(size());
    in.GetArray<double>(fields_[i]);
    const auto fits = [&](double value) { return IsCoordinate(value, encoder.fields()[i]); };
    in.Require(std::ranges::all_of(fields_[i], fits), "a sampled row has a wrong coordinate");
  }
}

}  // namespace sdm::table
