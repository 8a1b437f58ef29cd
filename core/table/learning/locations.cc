#include "core/table/learning/locations.h"

#include <bit>
#include <cmath>

#include "core/table/types/checks.h"

namespace sdm::table {
namespace {

// Location 0 stands for the whole table, and must move faster than any one box.
constexpr float kBiasActivation = 12;

// A narrow box is selected seldom, so it has to learn more each time.
float ActivationFor(uint32_t hits, uint32_t rows) {
  return static_cast<float>(std::sqrt((rows + 2.0) / (hits + 1.0)) / 2);
}

}  // namespace

Locations::Locations(size_t capacity) : capacity_(capacity) {
  boxes_.reserve(capacity);
  activations_.reserve(capacity);
  usage_.reserve(capacity);
  boxes_.emplace_back();
  activations_.push_back(kBiasActivation);
  usage_.emplace_back();
}

void Locations::Match(Block& block) const {
  // Unused bounds look at field 0, even before there is one.
  block.interleaved.resize(std::max<size_t>(block.addresses[0].size(), 1) * kBlockRows);
  for (size_t row = 0; row < kBlockRows; ++row) {
    const std::vector<double>& address = block.addresses[row];
    for (size_t i = 0; i < address.size(); ++i)
      block.interleaved[i * kBlockRows + row] = address[i];
  }
  block.matches.assign((capacity_ + 63) / 64, {});
  MatchBoxes(boxes_, block.interleaved.data(), block.matches.data());
}

void Locations::Select(const Block& block, size_t row, Selection& selection) const {
  selection.entries.clear();
  for (size_t word = 0; word < block.matches.size(); ++word) {
    for (uint64_t bits = block.matches[word][row]; bits != 0; bits &= bits - 1) {
      const auto location = static_cast<uint32_t>(word * 64 + std::countr_zero(bits));
      selection.entries.push_back({location, activations_[location]});
    }
  }
  selection.boxes = selection.entries.size();
}

void Locations::CountWrite(const Selection& selection) {
  ++writes_;
  for (size_t i = 0; i < selection.boxes; ++i) ++usage_[selection.entries[i].location].rows;
}

void Locations::Place(size_t location, const Box& box, uint32_t trial_hits, uint32_t trial_rows,
                      Block& block) {
  if (location == size()) {
    boxes_.emplace_back();
    activations_.emplace_back();
    usage_.emplace_back();
  }
  boxes_[location] = box;
  activations_[location] = ActivationFor(trial_hits, trial_rows);
  usage_[location] = {.rows = trial_hits, .placed_at = writes_, .trial_rows = trial_rows};
  const uint64_t bit = uint64_t{1} << location % 64;
  for (size_t row = 0; row < kBlockRows; ++row) {
    uint64_t& bits = block.matches[location / 64][row];
    bits = box.Contains(block.addresses[row]) ? bits | bit : bits & ~bit;
  }
}

void Locations::Save(StateWriter& out) const {
  out.Put<uint64_t>(writes_);
  out.Put<uint64_t>(size());
  for (size_t i = 0; i < size(); ++i) {
    out.Put<uint8_t>(boxes_[i].size);
    for (const Bound& bound : std::span(boxes_[i].bounds).first(boxes_[i].size)) {
      out.Put<uint32_t>(bound.field);
      out.Put<double>(bound.low);
      out.Put<double>(bound.high);
    }
    out.Put<float>(activations_[i]);
    out.Put<uint64_t>(usage_[i].rows);
    out.Put<uint64_t>(usage_[i].placed_at);
    out.Put<uint32_t>(usage_[i].trial_rows);
  }
}

void Locations::Load(StateReader& in, size_t fields) {
  writes_ = GetCount(in);
  const size_t count = in.GetSize(capacity_, 0);
  if (!in.Require(count > 0, "there is no location")) return;
  boxes_.resize(count);
  activations_.resize(count);
  usage_.resize(count);
  for (size_t i = 0; i < count; ++i) {
    const auto bounds = in.Get<uint8_t>();
    if (!in.Require(bounds <= (i == 0 ? 0 : Box::kMaxBounds), "a box has too many bounds")) return;
    boxes_[i].size = bounds;
    for (Bound& bound : std::span(boxes_[i].bounds).first(bounds)) {
      bound = {in.Get<uint32_t>(), in.Get<double>(), in.Get<double>()};
      in.Require(bound.field < fields && bound.low <= bound.high, "a box has a wrong bound");
    }
    activations_[i] = GetFinite<float>(in);
    usage_[i] = {GetCount(in), GetCount(in), in.Get<uint32_t>()};
    in.Require(activations_[i] > 0 && usage_[i].placed_at <= writes_, "a location is impossible");
  }
}

}  // namespace sdm::table
