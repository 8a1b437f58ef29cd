#pragma once

#include <cstdint>
#include <vector>

#include "core/base/state_io.h"

// What a learner notes of its labels, apart from learning them.
namespace sdm::table {

// Notices rows that come sorted by their label, as files often do. Learned in that order, they
// would teach a memory that the next label is the last one.
class LabelOrder {
 public:
  // Classes are numbered as they arrive, so any file that is grouped by class counts as sorted.
  void Add(double label);
  bool sorted() const;

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  uint64_t rows_ = 0;
  uint64_t rises_ = 0;
  uint64_t falls_ = 0;
  double last_ = 0;
};

// The size of a number's recent errors.
class ErrorMargin {
 public:
  void Add(double error);
  // Nine in ten were at most this.
  double value() const { return margin_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  static constexpr size_t kKept = 256;

  std::vector<double> errors_;
  uint64_t added_ = 0;
  double margin_ = 0;
};

}  // namespace sdm::table
