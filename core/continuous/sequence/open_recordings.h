#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// What a recording's next piece, or a forecast, needs of the pieces before it.
struct Recording {
  uint64_t number = 0;  // The recordings that the memory had before it.
  uint64_t rows = 0;
  std::vector<double> tail;    // The last rows as they came, a whole cue at most.
  std::vector<double> window;  // The last rows without gaps or turns, a whole history at most.
  uint64_t gap = 0;            // The rows since the last that had a value.
};

// The recordings that may go on, by name.
class OpenRecordings {
 public:
  static constexpr size_t kMaxOpen = 65536;
  static constexpr size_t kMaxNameBytes = 128;

  OpenRecordings(size_t history, size_t cue_rows, size_t columns)
      : history_(history), cue_rows_(cue_rows), columns_(columns) {}

  // Null if it is not open.
  const Recording* Find(const std::string& name) const;
  void Put(const std::string& name, Recording recording);
  void Close(const std::string& name);

  size_t size() const { return by_name_.size(); }
  size_t Bytes() const { return size() * kOverhead + values_ * sizeof(double); }
  size_t MostBytesEach() const {
    return kOverhead + (history_ + cue_rows_) * columns_ * sizeof(double);
  }

  void Save(StateWriter& out) const;
  void Load(StateReader& in, uint32_t version);

 private:
  static constexpr size_t kOverhead = kMaxNameBytes + 224;

  size_t history_;
  size_t cue_rows_;
  size_t columns_;
  std::map<std::string, Recording> by_name_;
  size_t values_ = 0;  // In all of them.
};

}  // namespace sdm
