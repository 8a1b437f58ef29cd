#include "core/table/learning/word_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr size_t kMostLocations = 1 << 19;
constexpr size_t kMostWeights = 1 << 25;
constexpr size_t kBytesPerLocation = 32;  // Beside its weights.
constexpr float kFirstPrecision = 0.25;
// A row of classes adds only this share of its curvature to a precision, since it is rehearsed.
constexpr float kClassCertainty = 0.3;
constexpr float kLeastCurvature = 0.2;  // For each squared error, as in the gradient rule.
constexpr float kNegligibleMiss = 0.002;

}  // namespace

size_t WordWeights::Capacity() const {
  return std::min(kMostLocations,
                  std::bit_floor(kMostWeights / std::max<size_t>(weights_.columns(), 1)));
}

std::optional<uint32_t> WordWeights::Find(uint32_t hash) const {
  if (const auto found = location_by_hash_.find(hash); found != location_by_hash_.end()) {
    return found->second;
  }
  if (hashes_.size() < Capacity()) return std::nullopt;
  return hash % hashes_.size();
}

void WordWeights::Sum(Scratch& scratch) const {
  scratch.sums.assign(weights_.columns(), 0);
  for (const auto [location, activation] : scratch.selected) {
    const std::span<const float> weights = weights_[location];
    for (size_t k = 0; k < weights.size(); ++k) scratch.sums[k] += activation * weights[k];
  }
}

void WordWeights::Read(absl::string_view words, Scratch& scratch) const {
  FindTerms(words, scratch.terms);
  scratch.selected.clear();
  for (const Term& term : scratch.terms) {
    if (const auto location = Find(term.hash))
      scratch.selected.push_back({*location, term.activation});
  }
  Sum(scratch);
}

void WordWeights::Write(absl::string_view words, Target target) {
  FindTerms(words, scratch_.terms);
  scratch_.selected.clear();
  float variance = 0;
  for (const Term& term : scratch_.terms) {
    const uint32_t location = Find(term.hash).value_or(hashes_.size());
    if (location == hashes_.size()) {
      location_by_hash_.emplace(term.hash, location);
      hashes_.push_back(term.hash);
      precisions_.push_back(kFirstPrecision);
      weights_.Grow(hashes_.size(), weights_.columns());
    }
    scratch_.selected.push_back({location, term.activation});
    variance += term.activation * term.activation / precisions_[location];
  }
  Sum(scratch_);

  // A Kalman filter that keeps one variance for each location, as the gradient rule does.
  std::vector<float>& errors = scratch_.sums;
  float curvature = 1;
  if (is_number_) {
    errors[0] = target.ErrorOf(errors[0]);
  } else {
    Softmax(errors);
    for (float& error : errors) error = -error;
    const float miss = errors[static_cast<size_t>(target.value)] += 1;
    if (miss < kNegligibleMiss) return;
    curvature = miss * std::max(1 - miss, kLeastCurvature * miss);
  }
  const float damping = 1 / (1 + curvature * variance);
  for (const auto [location, activation] : scratch_.selected) {
    const float gain = activation * damping / precisions_[location];
    const std::span<float> weights = weights_[location];
    for (size_t k = 0; k < weights.size(); ++k) weights[k] += gain * errors[k];
    precisions_[location] +=
        curvature * activation * activation * (is_number_ ? 1 : kClassCertainty);
  }
}

size_t WordWeights::Bytes(size_t more_bytes, size_t outputs) const {
  const size_t most = std::min(hashes_.size() + MostTerms(more_bytes), Capacity());
  const size_t locations = most == 0 ? 0 : AllocatedRows(std::max(most, hashes_.size()));
  return Matrix::Bytes(locations, outputs) + locations * kBytesPerLocation;
}

void WordWeights::Save(StateWriter& out) const {
  out.PutVector<uint32_t>(hashes_);
  out.PutArray<float>(precisions_);
  weights_.Save(out);
}

void WordWeights::Load(StateReader& in) {
  hashes_.resize(
      in.GetSize(kMostLocations, Matrix::Bytes(1, weights_.columns()) + kBytesPerLocation));
  in.GetArray<uint32_t>(hashes_);
  for (uint32_t i = 0; i < hashes_.size(); ++i) location_by_hash_.emplace(hashes_[i], i);
  precisions_.resize(hashes_.size());
  GetFinite<float>(in, precisions_);
  in.Require(std::ranges::all_of(precisions_, [](float precision) { return precision > 0; }),
             "a word's precision is out of range");
  weights_.Grow(hashes_.size(), weights_.columns());
  weights_.Load(in);
}

}  // namespace sdm::table
