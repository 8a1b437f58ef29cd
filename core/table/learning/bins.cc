#include "core/table/learning/bins.h"

#include <algorithm>
#include <numeric>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

// Each cut lies halfway between two values. A value that fills many bins' shares takes only one.
std::vector<double> FindCuts(std::span<const double> sorted, size_t bins) {
  std::vector<size_t> ends;  // Of the runs of equal values.
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i] != sorted[i - 1]) ends.push_back(i);
  }
  ends.push_back(sorted.size());
  const size_t share = sorted.size() / bins + 1;
  const auto weight = [&](size_t run) {
    return std::min(ends[run] - (run ? ends[run - 1] : 0), share);
  };
  size_t total = 0;
  for (size_t run = 0; run < ends.size(); ++run) total += weight(run);
  std::vector<double> cuts;
  size_t below = 0;
  for (size_t run = 0; run + 1 < ends.size() && cuts.size() + 1 < bins; ++run) {
    below += weight(run);
    if (ends.size() <= bins || below * bins >= (cuts.size() + 1) * total) {
      cuts.push_back(std::midpoint(sorted[ends[run] - 1], sorted[ends[run]]));
    }
  }
  return cuts;
}

}  // namespace

uint8_t Bins::Of(size_t field, double coordinate) const {
  if (coordinate == kMissing) return 0;
  if (is_category(field)) {
    return coordinate + 2 < kMost ? static_cast<uint8_t>(coordinate + 2) : kOtherCategories;
  }
  // A binary search without branches, which would be mispredicted half of the time.
  const std::span<const double> all = cuts(field);
  if (all.empty()) return 1;
  size_t first = 0;
  for (size_t left = all.size(); left > 1; left -= left / 2) {
    first += all[first + left / 2 - 1] < coordinate ? left / 2 : 0;
  }
  return static_cast<uint8_t>(1 + first + (all[first] < coordinate));
}

void Bins::Set(size_t row, Address address, std::span<const uint8_t> bins) {
  ++rows_since_cut_;
  for (size_t i = 0; i < fields(); ++i) {
    FieldBins& field = fields_[i];
    if (row == field.rows.size()) field.rows.emplace_back();
    field.rows[row] = bins[i];
    field.outside += !field.is_category && address[i] != kMissing &&
                     (address[i] < field.least || address[i] > field.greatest);
  }
}

bool Bins::IsStale(const RowSample& sample) const {
  // A wide table takes long to cut, and no one field matters much in it.
  const size_t most_outside = 8 + sample.size() / (fields() > 64 ? 8 : 32);
  const auto has_moved = [&](const FieldBins& field) { return field.outside > most_outside; };
  return rows_since_cut_ > sample.size() / (fields() < sample.fields() ? 32 : 4) ||
         std::ranges::any_of(fields_, has_moved);
}

Bins Bins::Cut(const Encoder& encoder, const RowSample& sample) {
  const size_t most_values = std::clamp<size_t>((1 << 18) / (sample.fields() + 1), 256, 4096);
  const size_t stride = sample.size() / most_values + 1;
  const size_t count = std::clamp<size_t>(sample.size() / 16, 32, kMost - 1);
  Bins bins;
  std::vector<double> values;
  for (size_t i = 0; i < sample.fields(); ++i) {
    FieldBins& field = bins.fields_.emplace_back();
    field.is_category = encoder.fields()[i].kind == Field::Kind::kCategory;
    if (field.is_category) continue;
    values.clear();
    for (size_t row = 0; row < sample.size(); row += stride) {
      if (sample.field(i)[row] != kMissing) values.push_back(sample.field(i)[row]);
    }
    if (values.empty()) continue;
    std::ranges::sort(values);
    field.cuts = FindCuts(values, count);
    field.least = values.front();
    field.greatest = values.back();
  }
  bins.Fill(sample);
  return bins;
}

void Bins::Fill(const RowSample& sample) {
  for (size_t i = 0; i < fields(); ++i) {
    fields_[i].rows.resize(sample.size());
    std::ranges::transform(sample.field(i), fields_[i].rows.begin(),
                           [&](double coordinate) { return Of(i, coordinate); });
  }
}

void Bins::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_since_cut_);
  out.Put<uint64_t>(fields());
  for (const FieldBins& field : fields_) {
    out.PutVector<double>(field.cuts);
    out.Put<double>(field.least);
    out.Put<double>(field.greatest);
    out.Put<uint64_t>(field.outside);
  }
}

void Bins::Load(StateReader& in, const Encoder& encoder, const RowSample& sample) {
  rows_since_cut_ = GetCount(in);
  fields_.resize(in.GetSize(sample.fields(), Bytes(sample.size(), 1)));
  for (size_t i = 0; i < fields(); ++i) {
    FieldBins& field = fields_[i];
    field.is_category = encoder.fields()[i].kind == Field::Kind::kCategory;
    field.cuts.resize(in.GetSize(kMost - 2, 0));
    GetFinite<double>(in, field.cuts);
    in.Require(std::ranges::is_sorted(field.cuts), "a field's bins are out of order");
    field.least = GetFinite<double>(in);
    field.greatest = GetFinite<double>(in);
    field.outside = GetCount(in);
  }
  if (in.ok()) Fill(sample);
}

}  // namespace sdm::table
