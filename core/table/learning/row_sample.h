#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/base/state_io.h"
#include "core/table/encoding/encoder.h"
#include "core/table/types/address.h"

namespace sdm::table {

// A bounded sample of the learned rows. The memory rehearses them, draws the bounds of new boxes
// from them, calibrates on them and explains itself with them.
class RowSample {
 public:
  static constexpr size_t kCapacity = 4096;
  static constexpr uint64_t kNoSerial = UINT64_MAX;

  size_t size() const { return labels_.size(); }
  std::span<const double> field(size_t index) const { return fields_[index]; }
  double label(size_t row) const { return labels_[row]; }
  // The row's number in RecentErrors, or kNoSerial.
  uint64_t serial(size_t row) const { return serials_[row]; }
  void GetAddress(size_t row, std::vector<double>& address) const;

  // New fields are missing in the rows already here.
  void Widen(size_t fields);
  // Once full, a row takes the place of a random one, so the sample follows a stream. Given
  // the number of rows so far in `uniform_over`, it keeps each of those with the same chance.
  void Add(Address address, double label, uint64_t serial, uint64_t uniform_over, Random& random);

  static size_t Bytes(size_t fields) { return (fields + 2) * kCapacity * sizeof(double); }
  void Save(StateWriter& out) const;
  // `classes` is 0 if the labels are numbers.
  void Load(StateReader& in, const Encoder& encoder, size_t classes);

 private:
  std::vector<std::vector<double>> fields_;
  std::vector<double> labels_;
  std::vector<uint64_t> serials_;
};

}  // namespace sdm::table
