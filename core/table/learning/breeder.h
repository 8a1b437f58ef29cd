#pragma once

#include <cstddef>
#include <optional>

#include "core/base/random.h"
#include "core/table/encoding/encoder.h"
#include "core/table/learning/box.h"
#include "core/table/learning/locations.h"
#include "core/table/learning/row_sample.h"
#include "core/table/learning/rule.h"
#include "core/table/types/address.h"

namespace sdm::table {

// Proposes boxes around the row that is being learned, so that locations lie where the data is. It
// lives for that one row.
struct Breeder {
  // A box with bounds on random fields. It may have none.
  Box Seed();
  // A seed, a mutant of a fit box that the row selects, or a cross of two.
  Box Breed();
  // A box of low fitness that has had time to prove itself.
  std::optional<size_t> PickUnfit();

  const Encoder& encoder;
  const RowSample& sample;
  const Locations& locations;
  const Rule& rule;
  Address address;
  const Selection& selection;  // Of `address`.
  Random& random;

 private:
  double Fitness(size_t location) const;
  const Box& PickParent();
  void AddRandomBound(Box& box);
  void Add(std::optional<Bound> bound, Box& box);
  // A bound that the row passes and some other rows do not.
  std::optional<Bound> DrawBound(uint32_t field);
};

}  // namespace sdm::table
