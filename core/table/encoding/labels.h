#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/state_io.h"
#include "core/table/encoding/dictionary.h"
#include "core/table/types/config.h"

namespace sdm::table {

// One row's label, in each form that the label column may still turn out to have.
struct Label {
  std::optional<uint32_t> class_index;
  std::optional<double> number;
};

// Takes labels in order, and decides whether they are classes or a number.
//
// Whole numbers can be either: 0/1 and 1..5 are classes, prices are not. They stay both until a
// row decides. A word, or kRowsToSettle rows, means classes; a fraction, or more than
// kMaxWholeNumberClasses values, means a number, even after the rows have settled on classes.
class Labels {
 public:
  static constexpr uint64_t kRowsToSettle = 1000;

  explicit Labels(const Config& config);

  // Takes the label's type and key from the memory's new schema.
  void Amend(const Config& config);
  // `number` is NaN for a word. Otherwise `name` is that number in figures, and is needed until the
  // label is a number. An error says what is wrong with the label, without naming it; this object
  // is then not to be used.
  absl::StatusOr<Label> Add(absl::string_view name, double number);

  // kAuto while undecided.
  LabelType type() const { return type_; }
  const Dictionary& classes() const { return classes_; }
  uint64_t rows() const { return rows_; }
  // Once the label has become a number: what each of its classes was. Not saved.
  const std::vector<double>& former_classes() const { return former_classes_; }

  void Save(StateWriter& out) const;
  void Load(StateReader& in);

 private:
  void BecomeNumber();
  absl::StatusOr<uint32_t> ClassOf(absl::string_view name);

  LabelType type_;
  bool is_declared_;
  // Rogers' rule has only classes, but must not take every price for one.
  bool refuses_numbers_;
  Dictionary classes_;
  std::vector<double> former_classes_;
  uint64_t rows_ = 0;
};

}  // namespace sdm::table
