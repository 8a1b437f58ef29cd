#include "core/table/learning/tree.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sdm::table {
namespace {

constexpr float kLeastRowsInLeaf = 6;
constexpr size_t kRowsPerNode = 32;

// The same as a Gradient's first three members. It adds up in one instruction.
using Sums [[gnu::vector_size(16)]] = float;

Sums ToSums(const Gradient& gradient) {
  return Sums{gradient.slope, gradient.curvature, gradient.rows, 0};
}

struct Leaf {
  size_t node = 0;
  size_t depth = 0;
  std::span<Gradient> rows;
  std::vector<Sums> histogram;  // Field by field, then bin by bin.
  Tree::Node split;
  float gain = 0;
};

class Grower {
 public:
  Grower(const Bins& bins, std::span<const uint16_t> fields, size_t rows, float damping)
      : bins_(bins),
        fields_(fields),
        damping_(damping),
        least_rows_(std::clamp<float>(rows / 40.0F, 2, kLeastRowsInLeaf)) {
    for (const uint16_t field : fields) {
      const std::span<const uint8_t> column = bins.column(field);
      const size_t count =
          bins.is_category(field) ? std::ranges::max(column) + 1 : bins.count(field);
      columns_.push_back({column.data(), size_, count});
      size_ += count;
    }
  }

  std::vector<Sums> Histogram(std::span<const Gradient> rows) const {
    std::vector<Sums> histogram(size_);
    for (const Gradient& gradient : rows) {
      const Sums sums = ToSums(gradient);
      const uint32_t row = gradient.row;
      for (const Column& column : columns_) histogram[column.first + column.bins[row]] += sums;
    }
    return histogram;
  }

  void FindSplit(Leaf& leaf) const {
    leaf.gain = 0;
    if (leaf.depth == Tree::kMostDepth || leaf.rows.size() < 2 * least_rows_) return;
    Sums total = {};
    for (size_t bin = 0; bin < columns_[0].count; ++bin) total += leaf.histogram[bin];
    const float unsplit = total[0] * total[0] / (total[1] + damping_);
    float best = unsplit;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Sums* histogram = &leaf.histogram[columns_[i].first];
      const bool is_category = bins_.is_category(fields_[i]);
      Sums in = {};
      for (size_t bin = 0; bin < columns_[i].count; ++bin) {
        in = is_category ? histogram[bin] : in + histogram[bin];
        if (in[2] < least_rows_) continue;
        const Sums out = total - in;
        if (out[2] < least_rows_) continue;
        // The gain times both curvatures, which spares nearly every bin a division.
        const float a = in[1] + damping_;
        const float b = out[1] + damping_;
        const float scaled = in[0] * in[0] * b + out[0] * out[0] * a;
        if (!(scaled > best * a * b && a > 0 && b > 0)) continue;
        best = scaled / (a * b);
        leaf.gain = best - unsplit;
        leaf.split = {.field = fields_[i],
                      .low = static_cast<uint8_t>(is_category ? bin : 0),
                      .span = static_cast<uint8_t>(is_category ? 0 : bin)};
      }
    }
  }

  // Leaves the larger child in `leaf`, and returns the smaller.
  Leaf Split(Leaf& leaf) const {
    const uint8_t* column = bins_.column(leaf.split.field).data();
    size_t failed = 0;
    for (Gradient& gradient : leaf.rows) {  // Without a branch.
      const bool passes = leaf.split.Passes(column[gradient.row]);
      std::swap(gradient, leaf.rows[failed]);
      failed += !passes;
    }
    Leaf small{.node = leaf.split.next, .depth = ++leaf.depth, .rows = leaf.rows.first(failed)};
    leaf.node = small.node + 1;
    leaf.rows = leaf.rows.subspan(failed);
    if (small.rows.size() > leaf.rows.size()) {
      std::swap(small.node, leaf.node);
      std::swap(small.rows, leaf.rows);
    }
    small.histogram = Histogram(small.rows);
    for (size_t i = 0; i < size_; ++i) leaf.histogram[i] -= small.histogram[i];
    FindSplit(small);
    FindSplit(leaf);
    return small;
  }

 private:
  struct Column {
    const uint8_t* bins;
    size_t first;  // In a histogram.
    size_t count;
  };

  const Bins& bins_;
  std::span<const uint16_t> fields_;
  float damping_;
  float least_rows_;
  std::vector<Column> columns_;
  size_t size_ = 0;
};

}  // namespace

void Tree::Route(const Bins& bins, std::span<uint8_t> leaves) const {
  std::ranges::fill(leaves, 0);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (IsLeaf(i)) continue;
    const Node node = nodes[i];
    const auto here = static_cast<uint8_t>(i);
    const uint8_t* column = bins.column(node.field).data();
    for (size_t row = 0; row < leaves.size(); ++row) {
      const uint8_t child = node.next + node.Passes(column[row]);
      leaves[row] = leaves[row] == here ? child : leaves[row];
    }
  }
}

Tree GrowTree(const Bins& bins, std::span<const uint16_t> fields, std::span<Gradient> gradients,
              float damping, std::span<float> gains) {
  const size_t most_nodes =
      std::clamp<size_t>(gradients.size() / kRowsPerNode, 7, Tree::kMostNodes);
  const Grower grower(bins, fields, gradients.size(), damping);
  Tree tree;
  std::vector<Leaf> leaves = {{.rows = gradients, .histogram = grower.Histogram(gradients)}};
  grower.FindSplit(leaves[0]);
  while (tree.nodes.size() + 2 <= most_nodes) {
    Leaf& leaf = *std::ranges::max_element(leaves, {}, &Leaf::gain);
    if (!(leaf.gain > 0 && std::isfinite(leaf.gain))) break;
    gains[leaf.split.field] += leaf.gain;
    leaf.split.next = static_cast<uint8_t>(tree.nodes.size());
    tree.nodes[leaf.node] = leaf.split;
    tree.nodes.push_back({.next = leaf.split.next});
    tree.nodes.push_back({.next = static_cast<uint8_t>(leaf.split.next + 1)});
    leaves.push_back(grower.Split(leaf));
  }
  return tree;
}

}  // namespace sdm::table
