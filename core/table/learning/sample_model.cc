#include "core/table/learning/sample_model.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"

namespace sdm::table {
namespace {

Range VoteOnNumber(const RowSample& sample, const Neighbourhood& nearest, double origin,
                   Votes& votes) {
  // A wild label is drawn in towards the others.
  constexpr double kReach = 3;
  absl::InlinedVector<double, 64> labels;
  for (const auto& member : nearest.members) labels.push_back(sample.label(member.row));
  std::ranges::sort(labels);
  const double low = labels[labels.size() / 4];
  const double high = labels[labels.size() - 1 - labels.size() / 4];
  const double reach = kReach * (high - low);
  double fit = 0;
  double mean = 0;
  for (const auto& member : nearest.members) {
    // The very same address vouches for its label.
    const double label = member.distance == 0 && high == low
                             ? sample.label(member.row)
                             : std::clamp(sample.label(member.row), low - reach, high + reach);
    fit += member.fit * (label - origin);
    mean += member.share * (label - origin);
  }
  votes[kNearestVote] = static_cast<float>(fit);
  votes[kNearbyVote] = static_cast<float>(mean);
  double spread = 0;
  for (const double label : labels) {
    spread += std::abs(std::clamp(label, low - reach, high + reach) - origin - mean);
  }
  const double width = labels.back() - labels.front();
  return {static_cast<float>(labels.front() - width - origin),
          static_cast<float>(labels.back() + width - origin),
          static_cast<float>(spread / labels.size())};
}

void VoteOnClasses(const RowSample& sample, const Neighbourhood& nearest, std::span<Votes> votes) {
  for (const auto& member : nearest.members) {
    Votes& of_class = votes[static_cast<size_t>(sample.label(member.row))];
    of_class[kNearestVote] += member.fit;
    of_class[kNearbyVote] += member.share;
  }
  // Shares become logits, which are 0 for a class that has none.
  constexpr float kFitGain = 4;
  constexpr float kSharesPerFloor = 50;
  for (Votes& of_class : votes) {
    if (of_class[kNearbyVote] == 0) continue;
    of_class[kNearestVote] *= kFitGain;
    of_class[kNearbyVote] = std::log1p(of_class[kNearbyVote] * kSharesPerFloor);
  }
}

}  // namespace

void SampleModel::ReadTrees(Address address, std::span<Votes> votes, Scratch& scratch) const {
  scratch.bins.resize(bins_.fields());
  for (size_t i = 0; i < bins_.fields(); ++i) scratch.bins[i] = bins_.Of(i, address[i]);
  scratch.sums.assign(votes.size(), 0);
  trees_.Read(scratch.bins, scratch.sums);
  for (size_t i = 0; i < votes.size(); ++i) votes[i][kTreesVote] = scratch.sums[i];
}

Range SampleModel::ReadNeighbours(const RowSample& sample, Address address,
                                  std::optional<size_t> skipped, double origin,
                                  std::span<Votes> votes, Scratch& scratch) const {
  for (Votes& of_output : votes) of_output[kNearestVote] = of_output[kNearbyVote] = 0;
  neighbours_.Find(address, scratch.bins, skipped, scratch.nearest);
  if (scratch.nearest.members.empty()) return {};
  if (is_number_) return VoteOnNumber(sample, scratch.nearest, origin, votes[0]);
  VoteOnClasses(sample, scratch.nearest, votes);
  return {};
}

void SampleModel::Learn(const Encoder& encoder, const RowSample& sample,
                        std::optional<size_t> place, Address address, const Scratch& read,
                        double origin, Random& random) {
  if (place) {
    bins_.Set(*place, address, read.bins);
    trees_.Set(*place, read.sums);
    neighbours_.Set(*place, address, read.bins);
  }
  if (bins_.IsStale(sample)) {
    Bins bins = Bins::Cut(encoder, sample);
    trees_.Rebin(bins_, bins);
    bins_ = std::move(bins);
    neighbours_.Recode(sample, bins_, trees_.importance());
  }
  if (grows_trees_) trees_.Advance(sample, bins_, origin, random);
}

size_t SampleModel::Bytes(size_t rows, size_t more, const EncoderSize& encoder,
                          size_t outputs) const {
  return Bins::Bytes(rows, encoder.fields) +
         trees_.Bytes(rows, grows_trees_ ? more : 0, encoder.fields, outputs) +
         Neighbours::Bytes(rows, encoder.fields, encoder.category_fields);
}

void SampleModel::Save(StateWriter& out) const {
  bins_.Save(out);
  trees_.Save(out);
  neighbours_.Save(out);
}

void SampleModel::Load(StateReader& in, const Encoder& encoder, const RowSample& sample) {
  bins_.Load(in, encoder, sample);
  trees_.Load(in, bins_);
  neighbours_.Load(in, sample, bins_);
}

}  // namespace sdm::table
