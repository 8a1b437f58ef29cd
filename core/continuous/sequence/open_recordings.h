#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/state_io.h"

namespace sdm {

// What a recording's next piece needs of the pieces before it.
struct Recording {
  uint64_t rows = 0;
  std::vector<double> tail;  // The last rows, a whole history at most.
  uint64_t last_fed = 0;     // The memory's count of rows at that time.
};

// The recordings that may go on, by name. Feeders that stop without a word must not block others,
// so one too many closes the one that was fed longest ago.
class OpenRecordings {
 public:
  static constexpr size_t kMaxOpen = 1024;
  static constexpr size_t kMaxNameBytes = 128;

  OpenRecordings(size_t history, size_t columns) : history_(history), columns_(columns) {}

  // Null if it is not open.
  const Recording* Find(const std::string& name) const;
  void Put(const std::string& name, Recording recording);
  void Close(const std::string& name) { by_name_.erase(name); }

  size_t size() const { return by_name_.size(); }
  size_t BytesEach() const { return history_ * columns_ * sizeof(double) + kMaxNameBytes + 160; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  size_t history_;
  size_t columns_;
  std::map<std::string, Recording> by_name_;
};

}  // namespace sdm
