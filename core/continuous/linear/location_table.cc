#include "core/continuous/linear/location_table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/continuous/kernels/real_kernels.h"

namespace sdm {
namespace {

// Gaps go stale as locations and scales move, so one is measured again every so many rows.
constexpr uint64_t kRowsPerGap = 8;

// Distance alone would let stray rows keep the locations, and Ward's weight would starve rare and
// new regions. This is halfway between them.
float MergeCost(float squared_distance, double count_a, double count_b) {
  const double a = std::min(count_a, LocationTable::kMaxWeight);
  const double b = std::min(count_b, LocationTable::kMaxWeight);
  return squared_distance * std::sqrt(a * b / (a + b));
}

}  // namespace

LocationTable::LocationTable(const ContinuousConfig& config, ThreadPool& pool)
    : address_width_(config.address_width),
      row_width_(config.address_width + config.data_width),
      capacity_(config.locations),
      scales_(config.address_width),
      index_(config.address_width, config.locations, pool) {
  rows_.reserve(capacity_ * row_width_);
  counts_.reserve(capacity_);
  gaps_.reserve(capacity_);
}

size_t LocationTable::Bytes(const ContinuousConfig& config) {
  return (config.locations + 4) * (config.address_width + config.data_width + 3) * sizeof(double) +
         (config.locations + real::kTileSize) * config.address_width * sizeof(float);
}

void LocationTable::Observe(std::span<const double> address) {
  if (!scales_.Add(address)) return;
  for (size_t index = 0; index < size(); ++index) Reindex(index);
}

void LocationTable::SetWeights(std::span<const double> weights) {
  scales_.SetWeights(weights);
  for (size_t index = 0; index < size(); ++index) Reindex(index);
}

std::vector<Neighbour> LocationTable::Nearest(std::span<const double> address, size_t count) const {
  return index_.Nearest(scales_.Standardize(address), count);
}

void LocationTable::Add(std::span<const double> address, std::span<const double> data,
                        std::span<const Neighbour> nearest) {
  std::vector<double> new_row(address.begin(), address.end());
  new_row.insert(new_row.end(), data.begin(), data.end());
  if (nearest.empty()) return Place(0, new_row, std::numeric_limits<float>::max());

  const size_t winner = nearest[0].index;
  const float gap = MergeCost(nearest[0].squared_distance, 1, counts_[winner]);
  if (std::ranges::equal(address, this->address(winner))) return Merge(winner, new_row, 1);
  if (size() < capacity_) return Place(size(), new_row, gap);

  if (++rows_when_full_ % kRowsPerGap == 0) MeasureGap(rows_when_full_ / kRowsPerGap % size());
  const size_t crowded = real::IndexOfLeast(gaps_);
  if (gaps_[crowded] < gap) {
    const size_t neighbour = MeasureGap(crowded);
    if (gaps_[crowded] < gap) {
      Merge(neighbour, row(crowded), counts_[crowded]);
      return Place(crowded, new_row, gap);
    }
  }
  Merge(winner, new_row, 1);
}

void LocationTable::Place(size_t index, std::span<const double> new_row, float gap) {
  if (index == size()) {
    rows_.resize(rows_.size() + row_width_);
    counts_.emplace_back();
    gaps_.emplace_back();
  }
  std::ranges::copy(new_row, &rows_[index * row_width_]);
  counts_[index] = 1;
  gaps_[index] = gap;
  Reindex(index);
}

void LocationTable::Merge(size_t index, std::span<const double> other_row, double other_count) {
  const double other_weight = std::min(other_count, kMaxWeight);
  const double share = other_weight / (std::min(counts_[index], kMaxWeight) + other_weight);
  double* mean = &rows_[index * row_width_];
  for (size_t i = 0; i < row_width_; ++i) mean[i] += share * (other_row[i] - mean[i]);
  counts_[index] += other_count;
  Reindex(index);
}

size_t LocationTable::MeasureGap(size_t index) {
  const std::vector<Neighbour> pair = Nearest(address(index), 2);
  const Neighbour& other = pair[pair[0].index == index ? 1 : 0];
  gaps_[index] = MergeCost(other.squared_distance, counts_[index], counts_[other.index]);
  return other.index;
}

void LocationTable::Save(StateWriter& out) const {
  scales_.Save(out);
  out.Put<uint64_t>(rows_when_full_);
  out.Put<uint64_t>(size());
  out.PutArray<double>(rows_);
  out.PutArray<double>(counts_);
  out.PutArray<float>(gaps_);
}

void LocationTable::Load(StateReader& in) {
  scales_.Load(in);
  rows_when_full_ = in.Get<uint64_t>();
  const size_t used = in.GetSize(capacity_, 0);
  rows_.resize(used * row_width_);
  counts_.resize(used);
  gaps_.resize(used);
  LoadReals(in, rows_, -2 * kMaxMagnitude, 2 * kMaxMagnitude);
  LoadReals(in, counts_, 1);
  in.GetArray<float>(gaps_);
  if (!in.Require(std::ranges::all_of(gaps_, [](float gap) { return gap >= 0; }), "a bad gap")) {
    return;
  }
  for (size_t index = 0; index < used; ++index) Reindex(index);
}

}  // namespace sdm
