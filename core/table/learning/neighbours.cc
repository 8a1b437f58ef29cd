#include "core/table/learning/neighbours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/random.h"
#include "core/table/learning/sample_kernels.h"
#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr uint64_t kCodeStream = 0x636f6465;
constexpr size_t kCategoryBytes = 4;
constexpr double kCategoryReach = 100;
constexpr size_t kPadding = 32;
constexpr size_t kMostSketchBytes = 96;
constexpr size_t kLeastMembers = 20;
constexpr size_t kMostMembers = 48;
// A projection ranks rows only roughly, so this many are then compared in full.
constexpr size_t kCandidatesOfProjection = 160;
constexpr float kImportancePower = 0.65;

}  // namespace

void Neighbours::Encode(Address address, std::span<const uint8_t> bins, std::vector<uint8_t>& code,
                        std::vector<uint8_t>& sketch) const {
  code.assign(width_, 0);
  uint8_t* next = code.data();
  for (size_t field = 0; field < steps_.size(); ++field) {
    if (steps_[field] >= 0) {
      // It rounds without a call of lround, which would be most of a wide row's encoding.
      const auto halves = static_cast<int>(2 * steps_[field] * static_cast<float>(bins[field]));
      *next++ = static_cast<uint8_t>((halves + 1) / 2);
      continue;
    }
    Random random(field, kCodeStream, static_cast<uint64_t>(std::max(address[field] + 2, 0.0)));
    for (size_t i = 0; i < kCategoryBytes; ++i) {
      *next++ = static_cast<uint8_t>(random.Unit() * kCategoryReach * weights_[field]);
    }
  }
  if (projection_.empty()) {
    sketch.assign(code.begin(), code.begin() + used_);
    return;
  }
  std::array<int, 2 * kMostSketchBytes> sums = {};
  for (size_t i = 0; i < used_; ++i) sums[projection_[i]] += code[i] - 64;
  const float scale = 0.4F / std::sqrt(static_cast<float>(used_) / kMostSketchBytes);
  sketch.resize(kMostSketchBytes);
  for (size_t i = 0; i < kMostSketchBytes; ++i) {
    const float sum = scale * static_cast<float>(sums[2 * i] - sums[2 * i + 1]);
    sketch[i] = static_cast<uint8_t>(std::clamp(128 + sum, 0.0F, 255.0F));
  }
}

void Neighbours::Find(Address address, std::span<const uint8_t> bins, std::optional<size_t> skipped,
                      Neighbourhood& found) const {
  found.members.clear();
  if (rows_ == 0) return;
  Encode(address, bins, found.code, found.sketch);
  found.distances.resize(sketch_sums_.size());
  SketchDistances(sketches_.data(), sketch_sums_, found.sketch, found.distances.data());
  std::fill(found.distances.begin() + rows_, found.distances.end(), kFarthest);
  if (skipped) found.distances[*skipped] = kFarthest;

  // A surface in more dimensions needs more rows.
  const size_t count = std::clamp(steps_.size(), kLeastMembers, kMostMembers);
  if (projection_.empty()) {
    FindLeast(found.distances, count, found.candidates);
  } else {
    FindLeast(found.distances, kCandidatesOfProjection, found.candidates);
    std::array<uint32_t, kCandidatesOfProjection> rows;
    std::array<float, kCandidatesOfProjection> distances;
    const size_t size = found.candidates.size();
    for (size_t i = 0; i < size; ++i) rows[i] = static_cast<uint32_t>(found.candidates[i]);
    CodeDistances(codes_.data(), std::span(rows).first(size), found.code, distances.data());
    for (size_t i = 0; i < size; ++i) {
      found.candidates[i] = Candidate(static_cast<int>(distances[i]), rows[i]);
    }
    KeepLeast(count, found.candidates);
  }
  for (const uint64_t candidate : found.candidates) {
    found.members.push_back(
        {static_cast<uint32_t>(candidate), static_cast<float>(candidate >> 32), 0, 0});
  }
  if (!found.members.empty()) Weigh(found);
}

// Ordinary kriging. Two rows covary by 1 / (1 + distance / reach), which is positive definite for
// these distances, and needs no exponential.
void Neighbours::Weigh(Neighbourhood& found) const {
  constexpr float kNoise = 0.015;
  std::vector<Neighbourhood::Member>& members = found.members;
  const size_t n = members.size();
  const float farthest = members.back().distance + 1;
  const float reach = 2 * farthest;
  const auto covariance = [reach](float distance) { return reach / (reach + distance); };
  // The upper triangle, with two right-hand sides in the last columns.
  static_assert(kMostMembers + 2 <= kEquationWidth);
  std::array<Equation, kMostMembers> system;
  std::fill_n(system.begin(), n, Equation());
  std::array<uint32_t, kMostMembers> rows;
  for (size_t i = 0; i < n; ++i) rows[i] = members[i].row;
  for (size_t i = 0; i < n; ++i) {
    CodeDistances(codes_.data(), std::span(rows).subspan(i + 1, n - i - 1),
                  std::span(codes_).subspan(rows[i] * width_, width_), &system[i][i + 1]);
    for (size_t j = i + 1; j < n; ++j) system[i][j] = covariance(system[i][j]);
    system[i][i] = 1 + kNoise;
    system[i][n] = covariance(members[i].distance);
    system[i][n + 1] = 1;
  }
  Eliminate(std::span(system).first(n), 2);
  std::array<float, 2> totals = {};
  for (size_t i = n; i-- > 0;) {
    std::array rest = {system[i][n], system[i][n + 1]};
    for (size_t j = i + 1; j < n; ++j) {
      for (size_t side = 0; side < 2; ++side) rest[side] -= system[i][j] * system[j][n + side];
    }
    for (size_t side = 0; side < 2; ++side) {
      totals[side] += system[i][n + side] = rest[side] / system[i][i];
    }
  }
  float shares = 0;
  for (size_t i = 0; i < n; ++i) {
    members[i].fit = system[i][n] + system[i][n + 1] * (1 - totals[0]) / totals[1];
    shares += members[i].share = 1.25F - members[i].distance / farthest;
  }
  for (Neighbourhood::Member& member : members) member.share /= shares;
}

void Neighbours::Set(size_t row, Address address, std::span<const uint8_t> bins) {
  if (used_ == 0) return;
  Encode(address, bins, code_, sketch_);
  rows_ = std::max(rows_, row + 1);
  codes_.resize(rows_ * width_);
  sketch_sums_.resize((rows_ + kSketchGroup - 1) / kSketchGroup * kSketchGroup);
  sketches_.resize(sketch_sums_.size() * sketch_.size());
  std::ranges::copy(code_, &codes_[row * width_]);
  uint8_t* first = &sketches_[SketchPlace(row, 0, sketch_.size())];
  for (size_t i = 0; i < sketch_.size(); ++i) first[i * kSketchGroup] = sketch_[i];
  sketch_sums_[row] = std::accumulate(sketch_.begin(), sketch_.end(), 0);
}

void Neighbours::Recode(const RowSample& sample, const Bins& bins,
                        std::span<const float> importance) {
  weights_.assign(bins.fields(), 1);
  const float top = importance.empty() ? 0 : std::ranges::max(importance);
  // Among very many fields, the trees have tried each too seldom to tell.
  for (size_t i = 0; i < importance.size() && top > 0 && bins.fields() <= kMostSketchBytes; ++i) {
    weights_[i] = std::pow(std::max(importance[i], 0.0F) / top, kImportancePower);
  }
  Fill(sample, bins);
}

void Neighbours::Fill(const RowSample& sample, const Bins& bins) {
  steps_.clear();
  used_ = 0;
  for (size_t i = 0; i < bins.fields(); ++i) {
    // The two values of a flag are no farther apart than most values of a number.
    const auto steps = static_cast<float>(std::max<size_t>(bins.count(i) - 1, 4));
    steps_.push_back(bins.is_category(i) ? -1 : 255 * weights_[i] / steps);
    used_ += bins.is_category(i) ? kCategoryBytes : 1;
  }
  width_ = (used_ + kPadding - 1) / kPadding * kPadding;
  projection_.resize(used_ > kMostSketchBytes ? used_ : 0);
  Random random(0, kCodeStream);
  for (size_t i = 0; i < projection_.size(); ++i) {
    projection_[i] = i % (2 * kMostSketchBytes);
    std::swap(projection_[i], projection_[random.Below(i + 1)]);
  }
  rows_ = 0;
  std::vector<double> address(bins.fields());
  std::vector<uint8_t> row_bins(bins.fields());
  for (size_t row = 0; row < sample.size(); ++row) {
    for (size_t i = 0; i < bins.fields(); ++i) {
      row_bins[i] = bins.column(i)[row];
      if (steps_[i] < 0) address[i] = sample.field(i)[row];
    }
    Set(row, address, row_bins);
  }
}

size_t Neighbours::Bytes(size_t rows, size_t fields, size_t category_fields) {
  const size_t width = fields + category_fields * (kCategoryBytes - 1) + kPadding;
  return 2 * rows * (width + std::min(width, kMostSketchBytes) + sizeof(uint16_t)) + 16 * width;
}

void Neighbours::Save(StateWriter& out) const { out.PutArray<float>(weights_); }

void Neighbours::Load(StateReader& in, const RowSample& sample, const Bins& bins) {
  weights_.resize(bins.fields());
  in.GetArray<float>(weights_);
  const auto is_weight = [](float weight) { return weight >= 0 && weight <= 1; };
  in.Require(std::ranges::all_of(weights_, is_weight), "a field's weight is out of range");
  if (in.Allow(Bytes(sample.size(), bins.fields(), 0))) Fill(sample, bins);
}

}  // namespace sdm::table
