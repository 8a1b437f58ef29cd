#include "core/table/learning/tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "core/table/learning/sample_kernels.h"

namespace sdm::table {
namespace {

constexpr float kLeastRowsInLeaf = 6;
constexpr size_t kRowsPerNode = 32;

Sums ToSums(const Gradient& gradient) {
  return Sums{gradient.slope, gradient.curvature, gradient.rows, 0};
}

struct Leaf {
  size_t node = 0;
  size_t depth = 0;
  std::span<Gradient> rows;
  Sums* histogram = nullptr;  // Field by field, then bin by bin.
  Tree::Node split;
  float gain = 0;
};

class Grower {
 public:
  Grower(const Bins& bins, std::span<const uint16_t> fields, size_t rows, size_t leaves,
         float damping)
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
    // In one block. The allocator would hand many small ones back to the system after each tree.
    histograms_ = std::make_unique_for_overwrite<Sums[]>(leaves * size_);
  }

  // It lasts as long as the grower. There is room for one for each leaf.
  Sums* Histogram(std::span<const Gradient> rows) {
    Sums* histogram = &histograms_[size_ * histograms_used_++];
    std::fill_n(histogram, size_, Sums{});
    // A few columns at a time, whose bins then stay in the first-level cache.
    constexpr size_t kAtOnce = 4;
    size_t i = 0;
    for (; i + kAtOnce <= columns_.size(); i += kAtOnce) AddRows<kAtOnce>(i, rows, histogram);
    for (; i < columns_.size(); ++i) AddRows<1>(i, rows, histogram);
    return histogram;
  }

  void FindSplit(Leaf& leaf) const {
    leaf.gain = 0;
    if (leaf.depth == Tree::kMostDepth || leaf.rows.size() < 2 * least_rows_) return;
    Sums total = {};
    for (size_t bin = 0; bin < columns_[0].count; ++bin) total += leaf.histogram[bin];
    const float unsplit = total[0] * total[0] / (total[1] + damping_);
    SplitSearch search{total, damping_, least_rows_, unsplit};
    for (size_t i = 0; i < columns_.size(); ++i) {
      const bool is_category = bins_.is_category(fields_[i]);
      const std::optional<uint8_t> bin = FindBetterSplit(
          {leaf.histogram + columns_[i].first, columns_[i].count}, !is_category, search);
      if (!bin) continue;
      leaf.gain = search.best - unsplit;
      leaf.split = {.field = fields_[i]};
      leaf.split.low = is_category ? *bin : 0;
      leaf.split.span = is_category ? 0 : *bin;
    }
  }

  // Leaves the larger child in `leaf`, and returns the smaller.
  Leaf Split(Leaf& leaf) {
    const uint8_t* column = bins_.column(leaf.split.field).data();
    using Whole [[gnu::vector_size(sizeof(Gradient)), gnu::may_alias]] = uint32_t;
    size_t failed = 0;
    for (Gradient& gradient : leaf.rows) {  // Without a branch.
      const bool passes = leaf.split.Passes(column[gradient.row]);
      // std::swap stores it in pieces, for all of which the next load would wait.
      const Whole moved = *reinterpret_cast<Whole*>(&gradient);
      gradient = leaf.rows[failed];
      *reinterpret_cast<Whole*>(&leaf.rows[failed]) = moved;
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

  template <size_t kColumns>
  void AddRows(size_t first_column, std::span<const Gradient> rows, Sums* histogram) const {
    std::array<Column, kColumns> columns;
    std::copy_n(&columns_[first_column], kColumns, columns.begin());
    for (const Gradient& gradient : rows) {
      const Sums sums = ToSums(gradient);
      const uint32_t row = gradient.row;
      for (const Column& column : columns) histogram[column.first + column.bins[row]] += sums;
    }
  }

  const Bins& bins_;
  std::span<const uint16_t> fields_;
  float damping_;
  float least_rows_;
  std::vector<Column> columns_;
  size_t size_ = 0;  // Of a histogram.
  std::unique_ptr<Sums[]> histograms_;
  size_t histograms_used_ = 0;
};

}  // namespace

void Tree::Route(const Bins& bins, std::span<uint8_t> leaves) const {
  std::ranges::fill(leaves, 0);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!IsLeaf(i)) DescendRows(nodes[i], i, bins.column(nodes[i].field).data(), leaves);
  }
}

Tree GrowTree(const Bins& bins, std::span<const uint16_t> fields, std::span<Gradient> gradients,
              float damping, std::span<float> gains) {
  const size_t most_nodes =
      std::clamp<size_t>(gradients.size() / kRowsPerNode, 7, Tree::kMostNodes);
  Grower grower(bins, fields, gradients.size(), (most_nodes + 1) / 2, damping);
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
