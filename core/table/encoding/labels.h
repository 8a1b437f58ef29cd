#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/state_io.h"
#include "core/table/encoding/dictionary.h"
#include "core/table/types/batch.h"
#include "core/table/types/config.h"

namespace sdm::table {

// One row's label, in each form that the label column may still turn out to have.
struct Label {
  std::optional<uint32_t> class_index;
  std::optional<double> number;
};

// Reads labels in order, and decides whether they are classes or a number.
//
// Whole numbers can be either: 0/1 and 1..5 are classes, prices are not. They stay both until a
// row decides. A word, or kRowsToSettle rows, means classes; a fraction, or more than
// kMaxWholeNumberClasses values, means a number.
class Labels {
 public:
  static constexpr uint64_t kRowsToSettle = 1000;

  explicit Labels(const Config& config);

  // The cell must not be missing. After an error this object is not to be used.
  absl::StatusOr<Label> Read(const BatchColumn& column, size_t row);

  // kAuto while undecided.
  LabelType type() const { return type_; }
  const Dictionary& classes() const { return classes_; }
  uint64_t rows() const { return rows_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  void Decide(std::optional<double> number, const std::string& text);
  absl::StatusOr<uint32_t> ClassOf(const std::string& text, const BatchColumn& column, size_t row);

  LabelType type_;
  // Rogers' rule has only classes, but must not take every price for one.
  bool refuses_numbers_;
  Dictionary classes_;
  uint64_t rows_ = 0;
};

}  // namespace sdm::table
