#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/table/learning/bins.h"
#include "core/table/learning/row_sample.h"

namespace sdm::table {

// The sampled rows nearest to a cue. Reusing it saves allocations.
struct Neighbourhood {
  struct Member {
    uint32_t row;
    float distance;
    float fit;    // Its weight in a kernel regression through the members. These add up to 1.
    float share;  // Its weight in their mean. So do these.
  };
  std::vector<Member> members;

  // Scratch.
  std::vector<uint8_t> code, sketch;
  std::vector<int16_t> distances;
  std::vector<uint64_t> candidates;
};

// Locations at the rows: each sampled row is a location, and a cue selects the nearest. Nothing is
// fitted before the read, so a row counts at once, and the rows' order does not matter.
//
// A row's code has a byte for each number, which is its bin scaled by the field's importance, and
// a few for each category. The distance of two codes is the sum of their bytes' differences.
class Neighbours {
 public:
  // `bins` are the cue's. `skipped` is a row to leave out.
  void Find(Address address, std::span<const uint8_t> bins, std::optional<size_t> skipped,
            Neighbourhood& found) const;

  // Takes in a row that the sample has just placed.
  void Set(size_t row, Address address, std::span<const uint8_t> bins);
  // Makes all codes anew.
  void Recode(const RowSample& sample, const Bins& bins, std::span<const float> importance);

  static size_t Bytes(size_t rows, size_t fields, size_t category_fields);
  void Save(StateWriter& out) const;
  void Load(StateReader& in, const RowSample& sample, const Bins& bins);

 private:
  void Fill(const RowSample& sample, const Bins& bins);
  void Encode(Address address, std::span<const uint8_t> bins, std::vector<uint8_t>& code,
              std::vector<uint8_t>& sketch) const;
  void Weigh(Neighbourhood& found) const;

  std::vector<float> weights_;  // By field, from 0 to 1.

  // All the rest follows from the weights and the bins.
  std::vector<float> steps_;  // Between a number's bins. Negative for a category.
  size_t used_ = 0;           // The bytes of a code, and those with its padding.
  size_t width_ = 0;
  size_t rows_ = 0;
  std::vector<uint8_t> codes_;     // Row by row.
  std::vector<uint8_t> sketches_;  // Short codes, or projections of long ones, for SketchDistances.
  std::vector<uint16_t> sketch_sums_;
  std::vector<uint8_t> projection_;     // Twice the sketch's byte that each of a code's joins, plus
                                        // one if it is subtracted.
  std::vector<uint8_t> code_, sketch_;  // Scratch of Set.
};

}  // namespace sdm::table
