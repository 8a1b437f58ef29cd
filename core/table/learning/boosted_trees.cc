#include "core/table/learning/boosted_trees.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

constexpr float kFade = 1 - 1.0 / 400;  // With each new tree.
// So many trees are grown while the sample grows by a factor of e.
constexpr size_t kTreesPerSample = 192;
// Among fewer, one wild label could pass for a typical one.
constexpr size_t kLeastRows = 12;
constexpr size_t kLeastRowsPerTree = 2;
constexpr size_t kMostFieldsPerTree = 24;
constexpr double kShareOfRows = 0.6;
constexpr float kLearningRate = 0.18;
// Added to a leaf's curvature, or for a number to its rows.
constexpr float kDamping = 2;
constexpr float kMostLogitStep = 3;
// A number's loss is squared up to so many median errors, and absolute beyond.
constexpr double kHuberErrors = 3;

std::vector<uint16_t> DrawFields(size_t fields, Random& random) {
  std::vector<uint16_t> drawn(fields);
  std::iota(drawn.begin(), drawn.end(), 0);
  const size_t count = std::min(fields - fields / 10, kMostFieldsPerTree);
  for (size_t i = 0; i < count; ++i) std::swap(drawn[i], drawn[i + random.Below(fields - i)]);
  drawn.resize(count);
  return drawn;
}

// Parts the outputs at random into two halves. A tree's splits are chosen to tell those apart.
std::vector<float> DrawSigns(size_t outputs, Random& random) {
  std::vector<float> signs(outputs);
  for (size_t i = 0; i < outputs; ++i) {
    signs[i] = i % 2 == 0 ? 1 : -1;
    std::swap(signs[i], signs[random.Below(i + 1)]);
  }
  return signs;
}

// Calls `run(outputs)`, with a constant for a number or two classes, whose loops then vanish.
void WithOutputs(size_t outputs, auto run) {
  if (outputs == 1) return run(std::integral_constant<size_t, 1>());
  if (outputs == 2) return run(std::integral_constant<size_t, 2>());
  run(outputs);
}

void AddTo(float* __restrict sums, const float* __restrict values, auto count) {
  for (size_t k = 0; k < count; ++k) sums[k] += values[k];
}

}  // namespace

struct BoostedTrees::Errors {
  std::vector<uint32_t> rows;
  std::vector<float> slopes;
  std::vector<float> curvatures;
  double unit = 1;  // Of a number's errors.
};

void BoostedTrees::Read(std::span<const uint8_t> bins, std::span<float> sums) const {
  if (empty()) return;
  ByTree leaves;
  DescendTrees(splits_, members_.size(), bins, leaves);
  // Fetching all the leaves first lets their cache misses overlap.
  std::array<std::span<const float>, kMostTrees> votes;
  for (size_t i = 0; i < members_.size(); ++i) {
    const size_t known = members_[i].outputs;
    votes[i] = {&members_[i].values[leaves[LaneOf(i)] * known], known};
    __builtin_prefetch(votes[i].data());
  }
  const auto all = std::span(votes).first(members_.size());
  if (sums.size() > 2) {
    for (const std::span<const float> vote : all) AddTo(sums.data(), vote.data(), vote.size());
    return;
  }
  float first = sums.front();
  float second = sums.back();
  for (const std::span<const float> vote : all) {
    first += vote[0];
    if (vote.size() > 1) second += vote[1];
  }
  sums.back() = second;
  sums.front() = first;
}

void BoostedTrees::CopySplits(size_t index) {
  const Tree& tree = members_[index].tree;
  const size_t lane = LaneOf(index);
  for (Splits& split : splits_) split.node[lane] = Splits::kNone;
  for (size_t i = 0, count = 0; i < tree.nodes.size(); ++i) {
    if (tree.IsLeaf(i)) continue;
    if (count == splits_.size()) splits_.emplace_back().node.fill(Splits::kNone);
    Splits& split = splits_[count++];
    const Tree::Node& node = tree.nodes[i];
    split.node[lane] = i;
    split.field_low_byte[lane] = node.field & 0xFF;
    split.field_high_byte[lane] = node.field >> 8;
    split.low[lane] = node.low;
    split.span[lane] = node.span;
    split.next[lane] = node.next;
  }
}

void BoostedTrees::Advance(const RowSample& sample, const Bins& bins, double origin,
                           Random& random) {
  // A tree's cost grows with the rows and the outputs, and so does the wait for it.
  const size_t wait = sample.size() * (1 + sums_.columns() / 32) / kTreesPerSample;
  if (++rows_since_growth_ < std::max(wait, kLeastRowsPerTree) || bins.fields() == 0 ||
      sample.size() < kLeastRows)
    return;
  rows_since_growth_ = 0;
  Grow(sample, bins, origin, random);
}

BoostedTrees::Errors BoostedTrees::FindErrors(const RowSample& sample, double origin,
                                              Random& random) const {
  const size_t outputs = sums_.columns();
  Errors errors;
  errors.rows.resize(sample.size());
  size_t count = 0;
  for (size_t row = 0; row < sample.size(); ++row) {
    errors.rows[count] = row;
    count += static_cast<size_t>(random.Unit() < kShareOfRows) * !sample.is_held(row);
  }
  errors.rows.resize(count);
  errors.slopes.resize(count * outputs);
  errors.curvatures.resize(count * outputs);
  if (count == 0) return errors;
  if (!is_number_) {
    WithOutputs(outputs, [&](auto classes) {
      for (size_t i = 0; i < count; ++i) {
        const std::span<float> slopes = std::span(errors.slopes).subspan(i * classes, classes);
        for (size_t k = 0; k < classes; ++k) slopes[k] = sums_[errors.rows[i]][k];
        Softmax(slopes);
        for (size_t k = 0; k < classes; ++k) {
          errors.curvatures[i * classes + k] = slopes[k] * (1 - slopes[k]);
          slopes[k] = -slopes[k];
        }
        slopes[static_cast<size_t>(sample.label(errors.rows[i]))] += 1;
      }
    });
    return errors;
  }
  // Huber's loss, by reweighted least squares. A wild label hardly moves a leaf that has others,
  // yet a leaf whose rows are all far off goes the whole way.
  const auto error_of = [&](size_t i) {
    return sample.label(errors.rows[i]) - origin - sums_[errors.rows[i]][0];
  };
  std::vector<double> sizes;
  for (size_t i = 0; i < count; i += count / 256 + 1) {
    if (error_of(i) != 0) sizes.push_back(std::abs(error_of(i)));
  }
  if (sizes.empty()) return errors;
  std::ranges::nth_element(sizes, sizes.begin() + sizes.size() / 2);
  errors.unit = kHuberErrors * sizes[sizes.size() / 2];
  for (size_t i = 0; i < count; ++i) {
    const double error = error_of(i) / errors.unit;
    errors.slopes[i] = static_cast<float>(std::clamp(error, -1.0, 1.0));
    errors.curvatures[i] = static_cast<float>(1 / std::clamp(std::abs(error), 1.0, 1e9));
  }
  return errors;
}

void BoostedTrees::Grow(const RowSample& sample, const Bins& bins, double origin, Random& random) {
  const size_t outputs = sums_.columns();
  const Errors errors = FindErrors(sample, origin, random);
  const std::vector<float> signs = DrawSigns(outputs, random);
  std::vector<Gradient> gradients(errors.rows.size());
  WithOutputs(outputs, [&](auto count) {
    for (size_t i = 0; i < gradients.size(); ++i) {
      float slope = 0;
      for (size_t k = 0; k < count; ++k) slope += signs[k] * errors.slopes[i * count + k];
      // For classes the slope is the label's sign less the expected one, whose variance follows.
      const float curvature =
          is_number_ ? errors.curvatures[i] : std::abs(slope) * (2 - std::abs(slope));
      gradients[i] = {slope, std::max(curvature, 0.0F), 1, errors.rows[i]};
    }
  });
  std::vector<float> gains(bins.fields());
  Member member{.tree = GrowTree(bins, DrawFields(bins.fields(), random), gradients,
                                 is_number_ ? kDamping : 4 * kDamping, gains),
                .outputs = outputs};
  importance_.resize(bins.fields());
  const float gain = std::accumulate(gains.begin(), gains.end(), 0.0F);
  for (size_t i = 0; i < gains.size() && gain > 0 && std::isfinite(gain); ++i) {
    importance_[i] += (gains[i] / gain - importance_[i]) / kMostTrees;
  }

  // Each leaf takes a part of a Newton step.
  std::vector<uint8_t> leaves(sample.size());
  member.tree.Route(bins, leaves);
  member.values.resize(member.tree.nodes.size() * outputs);
  std::vector<float> curvatures(member.values.size());
  std::vector<float> rows(member.tree.nodes.size());
  WithOutputs(outputs, [&](auto count) {
    for (size_t i = 0; i < errors.rows.size(); ++i) {
      const size_t leaf = leaves[errors.rows[i]];
      ++rows[leaf];
      AddTo(&member.values[leaf * count], &errors.slopes[i * count], count);
      AddTo(&curvatures[leaf * count], &errors.curvatures[i * count], count);
    }
  });
  for (size_t i = 0; i < member.values.size(); ++i) {
    float& value = member.values[i];
    if (value == 0) continue;
    if (is_number_) {
      const double step = errors.unit * value / curvatures[i] * rows[i] / (rows[i] + kDamping);
      value = static_cast<float>(kLearningRate *
                                 std::clamp(step, -kMaxLabelMagnitude, kMaxLabelMagnitude));
    } else {
      value = std::clamp(value / (curvatures[i] + kDamping), -kMostLogitStep, kMostLogitStep);
      value *= kLearningRate * (outputs - 1) / outputs;
    }
  }

  for (Member& older : members_) {
    for (float& value : older.values) value *= kFade;
  }
  AddToSums(member, leaves, kFade, 1);
  if (members_.size() == kMostTrees) {
    members_.front().tree.Route(bins, leaves);
    AddToSums(members_.front(), leaves, 1, -1);
    members_.erase(members_.begin());
    ++dropped_;
  }
  members_.push_back(std::move(member));
  CopySplits(members_.size() - 1);
}

void BoostedTrees::AddToSums(const Member& member, std::span<const uint8_t> leaves, float kept,
                             float weight) {
  WithOutputs(member.outputs, [&](auto outputs) {
    const auto add = [=](float* __restrict sums, const float* __restrict values) {
      for (size_t k = 0; k < outputs; ++k) sums[k] = kept * sums[k] + weight * values[k];
    };
    for (size_t row = 0; row < leaves.size(); ++row)
      add(sums_[row].data(), &member.values[leaves[row] * outputs]);
  });
}

void BoostedTrees::Rebin(const Bins& before, const Bins& after) {
  for (size_t row = 0; row < sums_.rows(); ++row) std::ranges::fill(sums_[row], 0);
  std::vector<uint8_t> leaves(sums_.rows());
  for (Member& member : members_) {
    for (size_t i = 0; i < member.tree.nodes.size(); ++i) {
      Tree::Node& node = member.tree.nodes[i];
      if (member.tree.IsLeaf(i) || before.is_category(node.field) || node.span == 0) continue;
      const std::span<const double> cuts = after.cuts(node.field);
      const double cut = before.cuts(node.field)[node.span - 1];
      size_t nearest = std::ranges::lower_bound(cuts, cut) - cuts.begin();
      if (nearest > 0 &&
          (nearest == cuts.size() || cut - cuts[nearest - 1] < cuts[nearest] - cut)) {
        --nearest;
      }
      node.span = static_cast<uint8_t>(cuts.empty() ? 0 : nearest + 1);
    }
    member.tree.Route(after, leaves);
    AddToSums(member, leaves, 1, 1);
  }
  for (size_t i = 0; i < members_.size(); ++i) CopySplits(i);
}

size_t BoostedTrees::Bytes(size_t rows, size_t more, size_t fields, size_t outputs) const {
  const size_t trees = std::min(AllocatedRows(2 * (members_.size() + more)) / 2, kMostTrees);
  // While a tree grows, each row has its errors beside its sums.
  return 2 * Matrix::Bytes(rows, outputs) + rows * sizeof(Gradient) + fields * sizeof(float) +
         std::bit_ceil(Tree::kMostSplits) * sizeof(Splits) +
         trees * (2 * sizeof(Member) +
                  Tree::kMostNodes * (2 * sizeof(Tree::Node) + outputs * sizeof(float)));
}

void BoostedTrees::Save(StateWriter& out) const {
  out.Put<uint64_t>(rows_since_growth_);
  out.PutVector<float>(importance_);
  sums_.Save(out);
  out.Put<uint64_t>(members_.size());
  for (const Member& member : members_) {
    out.Put<uint64_t>(member.tree.nodes.size());
    for (const Tree::Node& node : member.tree.nodes) {
      out.Put<uint16_t>(node.field);
      for (const uint8_t byte : {node.low, node.span, node.next}) out.Put<uint8_t>(byte);
    }
    out.Put<uint64_t>(member.outputs);
    out.PutArray<float>(member.values);
  }
}

void BoostedTrees::Load(StateReader& in, const Bins& bins) {
  rows_since_growth_ = GetCount(in);
  importance_.resize(in.GetSize(bins.fields(), 0));
  GetFinite<float>(in, importance_);
  sums_.Load(in);
  members_.resize(in.GetSize(kMostTrees, Tree::kMostNodes * sums_.columns() * sizeof(float)));
  for (Member& member : members_) {
    std::vector<Tree::Node>& nodes = member.tree.nodes;
    nodes.resize(in.GetSize(Tree::kMostNodes, 0));
    if (!in.Require(!nodes.empty(), "a tree is empty")) return;
    for (size_t i = 0; i < nodes.size(); ++i) {
      Tree::Node& node = nodes[i];
      node = {in.Get<uint16_t>(), in.Get<uint8_t>(), in.Get<uint8_t>(), in.Get<uint8_t>()};
      if (!in.Require(node.field < bins.fields(), "a tree has a wrong field")) return;
      in.Require(member.tree.IsLeaf(i) ? node.low == Bins::kMost && node.span == 0
                                       : node.next > i && node.next + 1U < nodes.size() &&
                                             (bins.is_category(node.field) ||
                                              node.span <= bins.cuts(node.field).size()),
                 "a tree has a wrong split");
    }
    member.outputs = in.GetSize(sums_.columns(), 0);
    if (!in.Require(member.outputs > 0, "a tree has no values")) return;
    member.values.resize(nodes.size() * member.outputs);
    GetFinite<float>(in, member.values);
  }
  for (size_t i = 0; i < members_.size() && in.ok(); ++i) CopySplits(i);
}

}  // namespace sdm::table
