#include "core/table/learning/breeder.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sdm::table {
namespace {

constexpr double kSeedShare = 0.3;
constexpr double kCrossShare = 0.3;
constexpr double kInheritedByMutant = 0.8;
constexpr double kInheritedByCross = 0.6;
constexpr int kParentTournament = 8;
constexpr int kUnfitTournament = 16;
constexpr uint64_t kProtectedAge = 40;
// A cut lies towards the nearest of 1, 2, 4 and so on to 32 sampled values, so boxes come in all
// sizes.
constexpr uint64_t kCutScales = 6;
// How often a number is treated as a category, if other rows have the very same one.
constexpr double kExactShare = 0.15;
constexpr size_t kDrawsToFindRepeat = 64;
// How often a bound is closed on both sides of the row.
constexpr double kTwoSidedShare = 0.25;

}  // namespace

Box Breeder::Seed() {
  Box box;
  const size_t bounds = 1 + random.Below(Box::kMaxBounds);
  for (size_t i = 0; i < bounds; ++i) AddRandomBound(box);
  return box;
}

Box Breeder::Breed() {
  const double draw = random.Unit();
  if (draw < kSeedShare) return Seed();
  Box box;
  if (draw < kSeedShare + kCrossShare) {
    for (const Box* parent : {&PickParent(), &PickParent()}) {
      for (const Bound& bound : std::span(parent->bounds).first(parent->size)) {
        if (random.Unit() >= kInheritedByCross) continue;
        Add(random.Below(2) == 0 ? bound : DrawBound(bound.field), box);
      }
    }
    if (box.size > 0) return box;
  } else {
    const Box& parent = PickParent();
    for (const Bound& bound : std::span(parent.bounds).first(parent.size)) {
      if (random.Unit() < kInheritedByMutant) Add(bound, box);
    }
  }
  AddRandomBound(box);
  return box;
}

std::optional<size_t> Breeder::PickUnfit() {
  std::optional<size_t> worst;
  double worst_fitness = std::numeric_limits<double>::infinity();
  for (int i = 0; i < kUnfitTournament; ++i) {
    const size_t location = 1 + random.Below(locations.size() - 1);
    if (locations.age(location) < kProtectedAge) continue;
    if (const double fitness = Fitness(location); fitness < worst_fitness) {
      worst = location;
      worst_fitness = fitness;
    }
  }
  return worst;
}

double Breeder::Fitness(size_t location) const {
  return rule.Fitness(location, locations.activation(location), locations.share(location));
}

const Box& Breeder::PickParent() {
  size_t best = 0;
  double best_fitness = -1;
  for (int i = 0; i < kParentTournament; ++i) {
    const size_t location = selection.entries[random.Below(selection.boxes)].location;
    if (const double fitness = Fitness(location); fitness > best_fitness) {
      best = location;
      best_fitness = fitness;
    }
  }
  return locations.box(best);
}

void Breeder::AddRandomBound(Box& box) { Add(DrawBound(random.Below(address.size())), box); }

void Breeder::Add(std::optional<Bound> bound, Box& box) {
  if (!bound) return;
  for (Bound& present : std::span(box.bounds).first(box.size)) {
    if (present.field != bound->field) continue;
    present.low = std::max(present.low, bound->low);
    present.high = std::min(present.high, bound->high);
    return;
  }
  box.bounds[box.size < Box::kMaxBounds ? box.size++ : random.Below(Box::kMaxBounds)] = *bound;
}

std::optional<Bound> Breeder::DrawBound(uint32_t field) {
  const double value = address[field];
  const Bound exact = {field, value, value};
  if (value == kMissing) return exact;
  if (const Field& about = encoder.fields()[field]; about.kind == Field::Kind::kCategory) {
    // A box around an id would never be selected again.
    const bool repeats = value != kUnseen && about.categories[static_cast<size_t>(value)].rows > 1;
    return repeats ? std::optional(exact) : std::nullopt;
  }

  const std::span<const double> values = sample.field(field);
  const auto draw = [&] { return values[random.Below(values.size())]; };
  if (random.Unit() < kExactShare) {
    for (size_t i = 0; i < kDrawsToFindRepeat; ++i) {
      if (draw() == value) return exact;
    }
  }
  constexpr double kNone = std::numeric_limits<double>::infinity();
  constexpr size_t kSpareDraws = 8;
  const size_t draws = size_t{1} << random.Below(kCutScales);
  double offset = kNone;  // To the nearest other value. A missing one is infinitely far.
  for (size_t i = 0; i < draws || (offset == kNone && i < draws + kSpareDraws); ++i) {
    const double other = draw() - value;
    if (other != 0 && std::abs(other) < std::abs(offset)) offset = other;
  }
  if (offset == kNone) return std::nullopt;
  const double reach = std::abs(offset) * random.Unit();
  if (random.Unit() < kTwoSidedShare) return Bound{field, value - reach, value + reach};
  // The lowest finite number leaves missing cells out.
  if (offset > 0) return Bound{field, std::numeric_limits<double>::lowest(), value + reach};
  return Bound{.field = field, .low = value - reach};
}

}  // namespace sdm::table
