#pragma once

#include <cstddef>
#include <span>

#include "core/base/state_io.h"
#include "core/continuous/types/real_rows.h"

namespace sdm {

// A rule for learning and recalling real rows, one at a time. Its caller has checked the rows.
// Const calls may run side by side; any other call runs alone.
class ContinuousModel {
 public:
  virtual ~ContinuousModel() = default;

  virtual void Write(std::span<const double> address, std::span<const double> data) = 0;

  // Fills `data`, and returns how far `address` is from the nearest learned one, as a root mean
  // square over its columns. Needs an earlier Write.
  virtual double Read(std::span<const double> address, std::span<double> data) const = 0;

  // A Read of each row, with the same results. A model may share work among them.
  virtual void ReadRows(std::span<const double> addresses, std::span<double> data,
                        std::span<double> distances) const {
    const size_t rows = distances.size();
    for (size_t row = 0; row < rows; ++row) {
      distances[row] = Read(RowOf(addresses, addresses.size() / rows, row),
                            RowOf(data, data.size() / rows, row));
    }
  }

  // A Read for history that is made of the model's own answers. It may first move `address` towards
  // what was learned, so that small errors do not add up.
  virtual double ReadInRollout(std::span<double> address, std::span<double> data) const {
    return Read(address, data);
  }

  // The number of locations that have an address.
  virtual size_t size() const = 0;
  // Copies out a location, and returns the number of rows that it stands for.
  virtual double GetLocation(size_t index, std::span<double> address,
                             std::span<double> data) const = 0;

  virtual void Save(StateWriter& out) const = 0;
  // Into a new model of the same configuration. After a failure it is fit only to be destroyed.
  virtual void Load(StateReader& in) = 0;
};

}  // namespace sdm
