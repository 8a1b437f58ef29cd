#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/state_io.h"
#include "core/table/encoding/encoder.h"
#include "core/table/learning/row_sample.h"

namespace sdm::table {

// The sample with each coordinate as one byte. A number's bins hold equal shares of the rows, and
// the first categories have one each. Bin 0 is for missing cells.
class Bins {
 public:
  static constexpr size_t kMost = 255;
  // Unseen categories share it with those that have none of their own.
  static constexpr uint8_t kOtherCategories = 1;

  // The fields that there were at the last cut.
  size_t fields() const { return fields_.size(); }
  bool is_category(size_t field) const { return fields_[field].is_category; }
  size_t count(size_t field) const { return is_category(field) ? kMost : cuts(field).size() + 2; }
  // A number is in bin `i + 1` if `i` cuts lie below it.
  std::span<const double> cuts(size_t field) const { return fields_[field].cuts; }
  std::span<const uint8_t> column(size_t field) const { return fields_[field].rows; }
  uint8_t Of(size_t field, double coordinate) const;

  // Takes in a row that the sample has just placed.
  void Set(size_t row, Address address, std::span<const uint8_t> bins);
  // Whether the sample has changed enough since the last cut.
  bool IsStale(const RowSample& sample) const;
  static Bins Cut(const Encoder& encoder, const RowSample& sample);

  static size_t Bytes(size_t rows, size_t fields) {
    return fields * (2 * rows + kMost * sizeof(double) + sizeof(FieldBins));
  }
  void Save(StateWriter& out) const;
  void Load(StateReader& in, const Encoder& encoder, const RowSample& sample);

 private:
  struct FieldBins {
    bool is_category = false;
    std::vector<double> cuts;
    // The range at the last cut, and the rows outside it since, as in a file sorted by this field.
    double least = 0;
    double greatest = 0;
    uint64_t outside = 0;
    std::vector<uint8_t> rows;
  };

  void Fill(const RowSample& sample);

  std::vector<FieldBins> fields_;
  uint64_t rows_since_cut_ = 0;
};

}  // namespace sdm::table
